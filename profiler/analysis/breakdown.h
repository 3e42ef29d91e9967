#pragma once

#include <cstdint>
#include <vector>

#include "profiler/analysis/overlap.h"
#include "profiler/analysis/steps.h"

namespace weft::analysis {

/// Where a span of time went. The parts add up to it exactly.
struct Breakdown {
  Interval span;
  std::int64_t compute_only_ns = 0;
  std::int64_t overlapped_ns = 0;
  std::int64_t exposed_comm_ns = 0;
  std::int64_t copy_ns = 0;  ///< Local copies and fills, with nothing else beside them.
  std::int64_t idle_ns = 0;
  std::int64_t unknown_ns = 0;     ///< In Work::kUnknown, with nothing else beside it.
  std::int64_t unprofiled_ns = 0;  ///< Within `span`, but no part of span_ns().

  std::int64_t span_ns() const { return span.length_ns() - unprofiled_ns; }
};

/// One step of one rank: all that the rank does during Step::time.
struct StepBreakdown {
  std::int64_t number = 0;
  model::EventId range = 0;
  Interval host;  ///< The step's range.
  Breakdown time;
  bool is_whole = true;  ///< Neither the end of the capture nor the window cuts it.
};

/// All of a rank's work within `window`.
Breakdown break_down(const model::Rank& rank, const RankWork& work, const Activity& activity,
                     Interval window = kAllTime);

/// Leaves out the steps that lie outside `window`.
std::vector<StepBreakdown> break_down_steps(const model::Rank& rank, const RankWork& work,
                                            const Activity& activity, const RankSteps& steps,
                                            Interval window = kAllTime);

}  // namespace weft::analysis
