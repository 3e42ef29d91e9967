#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "profiler/bench/settings.h"
#include "profiler/job/collectives.h"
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
  /// One call: queued on `stream` if there is one, else blocking.
  virtual void run(Stream* stream) = 0;
  /// Moves on to other memory where there is room, so that repeated calls do not stay in a cache.
  virtual void rotate() {}
  /// Elements of this rank's output that are wrong, after fill(seed) and one run().
  virtual std::int64_t count_wrong(std::uint64_t seed) const = 0;
  /// What the library chose in the last run() of a fused op.
  virtual FusedReport choice() const { return {}; }
};

/// How an op's points are chosen.
enum class Sizing : std::uint8_t { kBytes, kGemmShape, kAttentionShape, kNone };

/// What --splits weighs.
enum class Parts : std::uint8_t { kNone, kPeers, kBuffers, kShards };

/// What the benchmark knows of an op before it starts any rank.
struct Op {
  const char* name;
  job::Flow flow;  ///< Of its communication.
  Sizing sizing = Sizing::kBytes;
  Parts parts = Parts::kNone;
  std::vector<DType> dtypes = {kAllDTypes.begin(), kAllDTypes.end()};
  std::vector<ReduceOp> reduce_ops;  ///< Empty if it reduces nothing.
  std::vector<Form> forms = {Form::kOutOfPlace, Form::kInPlace};
  /// Rounds and completes a point that has its type, and its bytes or shape. Throws
  /// Error(kInvalidArgument) if the op cannot run it.
  void (*fit)(const Settings& settings, Point& point);
  /// Collective.
  std::unique_ptr<Workload> (*make)(Communicator& comm, const Settings& settings);

  bool rooted() const { return job::has_root(flow); }
  bool fused() const { return sizing == Sizing::kGemmShape; }
};

/// Each family has a file.
std::vector<Op> collective_ops();
std::vector<Op> fused_ops();
std::vector<Op> attention_ops();

/// Throws Error(kInvalidArgument), listing the names.
const Op& find_op(std::string_view name);

/// "all_reduce, all_gather, ...".
std::string op_names();

/// Splits `total` in proportion to `weights`, which are not all 0. The parts add up to it.
std::vector<std::size_t> share_out(std::int64_t total, std::span<const std::int64_t> weights);

template <typename Kind>
std::unique_ptr<Workload> make_workload(Communicator& comm, const Settings& settings) {
  return std::make_unique<Kind>(comm, settings);
}

}  // namespace weft::bench
