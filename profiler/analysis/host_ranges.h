#pragma once

#include <vector>

#include "profiler/analysis/findings/rank_view.h"
#include "profiler/analysis/steps.h"

namespace weft::analysis {

struct RangeTotal {
  model::LabelId label = 0;
  std::int64_t calls = 0;
  std::int64_t total_ns = 0;  ///< With the ranges inside them.
};

/// Adds to `totals`, which is by label, the host ranges that start within `periods`. Steps and the
/// rank's work are left out.
void add_host_ranges(const RankView& view, const RankSteps& steps, const IntervalSet& periods,
                     std::vector<RangeTotal>& totals);

}  // namespace weft::analysis
