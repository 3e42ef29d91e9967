#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profiler/job/flags.h"
#include "weft/collectives.h"

namespace weft::bench {

struct Op;

/// A way to run an op. Each is checked and timed by itself.
enum class Form : std::uint8_t {
  kOutOfPlace,  ///< A fused op takes the path that the library chooses.
  kInPlace,
  kGemmAlone,
  kUnfused,
  kFused,
};
inline constexpr std::size_t kFormCount = 5;

/// Each rank multiplies m x k by k x n in all.
struct GemmShape {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
};

/// One decode step of pass-Q.
struct AttentionShape {
  std::int64_t tokens = 2;  ///< On each rank; each has a sequence of its own.
  std::int64_t heads = 8;
  std::int64_t kv_heads = 1;
  std::int64_t head_dim = 128;
  std::int64_t context = 4096;  ///< Positions of each sequence, on all ranks together.
};

/// A row of the table.
struct Point {
  std::int64_t bytes = 0;  ///< nccl-tests' size: the larger of the collective's two buffers.
  std::int64_t count = 0;  ///< nccl-tests' count: elements in the smaller one.
  GemmShape shape;         ///< Fused ops only.
  DType dtype = DType::kFloat32;
  std::optional<ReduceOp> reduce_op;  ///< Empty for an op that reduces nothing.
  int root = -1;                      ///< -1 for an op without one.

  std::int64_t element_bytes() const { return static_cast<std::int64_t>(size_of(dtype)); }
};

/// Which of the ranks' times is shown, in the order of nccl-tests' -a.
enum class Average : std::uint8_t { kRankZero, kMean, kLeast, kMost };

struct Settings {
  const Op* op = nullptr;
  int ranks = 2;
  Options communicator;       ///< As asked for.
  std::vector<Point> points;  ///< At least one.
  std::int64_t iterations = 20;
  std::int64_t warmups = 1;
  std::int64_t calls_per_iteration = 1;
  std::int64_t checks = 1;
  Average average = Average::kMean;
  bool barrier_per_iteration = false;
  bool symmetric = false;
  std::int64_t misalignment = 0;  ///< In elements.
  AllReduceAlgorithm algorithm = AllReduceAlgorithm::kAuto;
  /// The weights of the parts: of an all-to-all (a row for each sender), of a coalesced list, or of
  /// the ranks' KV shards.
  std::vector<std::int64_t> weights;
  bool uneven = false;  ///< The weights are the user's.
  AttentionShape attention;
  std::vector<Form> traced;  ///< Empty for no trace.

  /// The largest that `measure` gives for any point.
  template <typename Measure>
  std::int64_t most(Measure measure) const {
    std::int64_t found = 0;
    for (const Point& point : points) found = std::max<std::int64_t>(found, measure(point));
    return found;
  }
};

/// Throws Error(kInvalidArgument) for flags that no rank could run with. `launched_ranks` is how
/// many a launcher has started, if one has.
Settings make_settings(const job::Flags& flags, std::optional<int> launched_ranks = std::nullopt);

/// The rows that the flags ask for, in nccl-tests' order: by type, reduction, root and cycle, and
/// within those by size. All other settings must be complete.
std::vector<Point> plan_sweep(const job::Flags& flags, const Settings& settings);

/// As --algorithm spells it.
const char* algorithm_name(AllReduceAlgorithm algorithm);

}  // namespace weft::bench
