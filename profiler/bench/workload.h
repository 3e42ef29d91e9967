#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/bench/settings.h"
#include "weft/communicator.h"
#include "weft/fused.h"

namespace weft::bench {

/// One rank's buffers for an op, large enough for every point of the sweep.
class Workload {
 public:
  virtual ~Workload() = default;

  /// Chooses what the functions below work on. It touches no data.
  virtual void select(const Point& point, Form form) = 0;
  /// Writes the inputs that belong to `seed`, and spoils the output.
  virtual void fill(std::uint64_t seed) = 0;
  /// One blocking call.
  virtual void run() = 0;
  /// Elements of this rank's output that are wrong, after fill(seed) and one run().
  virtual std::int64_t count_wrong(std::uint64_t seed) const = 0;
  /// What the library chose in the last run() of a fused op.
  virtual FusedReport choice() const { return {}; }
};

/// What the benchmark knows of an op before it starts any rank.
struct Op {
  const char* name;
  bool fused = false;
  bool reduces = false;
  std::vector<Form> forms;
  /// busbw / algbw, which is also the share of Point::bytes that each rank sends.
  double (*bus_factor)(int ranks);
  /// Rounds and completes a point of which only the bytes or the shape is set. Throws
  /// Error(kInvalidArgument) if the op cannot run it.
  Point (*fit)(const Settings& settings, const Point& wanted);
  /// Collective.
  std::unique_ptr<Workload> (*make)(Communicator& comm, const Settings& settings);
};

/// Each family has a file.
std::vector<Op> collective_ops();
std::vector<Op> fused_ops();

/// Throws Error(kInvalidArgument), listing the names.
const Op& find_op(std::string_view name);

/// "all_reduce, all_gather, ...".
std::string op_names();

/// The part of a buffer, split evenly, that belongs to the other ranks.
inline double others_share(int ranks) { return static_cast<double>(ranks - 1) / ranks; }

}  // namespace weft::bench
