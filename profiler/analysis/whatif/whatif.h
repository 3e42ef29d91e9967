#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profiler/analysis/findings/finding.h"
#include "profiler/analysis/graph/step_clock.h"

/// How long a step would take after a change. docs/limits.md#predictions has the limits.
namespace weft::analysis {

/// The kind of prediction that a finding of small collectives takes in.
inline constexpr const char* kCoalescing = "coalesce_all_reduces";

struct Estimate {
  std::int64_t ns = 0;
  std::int64_t low_ns = 0;
  std::int64_t high_ns = 0;
};

/// A model's answer, never a measurement. Each stands alone: their savings do not add up.
struct Prediction {
  /// "fuse_all_gather_matmul", "fuse_matmul_reduce_scatter", "fuse_matmul_all_reduce",
  /// "coalesce_all_reduces", or one of the bounds "no_straggler" and "perfect_overlap".
  std::string kind;
  std::string what;    ///< The change: "Fuse all_gather with the GEMM after it (4 pairs)".
  std::string advice;  ///< How to make it.
  std::string caveat;  ///< What it assumes; for a GPU trace also that no GPU run has validated it.
  bool is_bound = false;  ///< The most that could be gained, not what a change would gain.

  /// The times are means over this many whole steps, on the slowest rank. With 0 they are its span.
  std::int64_t steps = 0;
  std::int64_t count = 0;      ///< The pairs or calls concerned, over those steps, on one rank.
  std::int64_t before_ns = 0;  ///< The step as it was traced.
  Estimate after;              ///< The step after the change. Longer if the change would hurt.
  /// The saving in all those steps together.
  std::int64_t total_saving_ns = 0;

  std::vector<std::uint32_t> ranks;     ///< Where to look, as indices into run.ranks.
  std::vector<EvidenceEvent> evidence;  ///< Of the largest case.
  Interval window;                      ///< Holds that case, on aligned clocks.

  Estimate saving() const {
    return {before_ns - after.ns, before_ns - after.high_ns, before_ns - after.low_ns};
  }
};

/// The changes, the largest saving first, then the bounds. Each is a replay.
std::vector<Prediction> predict(const Analysis& analysis, const StepClock& clock);

/// Fuses each exposed collective with the GEMM beside it.
Edit fuse_pairs(const Analysis& analysis);

}  // namespace weft::analysis
