#pragma once

#include <cstdint>
#include <vector>

#include "profiler/analysis/steps/steps.h"

namespace weft::analysis {

/// The work events of one label. Events that run at once each count in full.
struct KernelTotal {
  model::LabelId label = 0;
  Work work = Work::kNone;
  std::int64_t calls = 0;
  std::int64_t total_ns = 0;
  std::int64_t exposed_ns = 0;  ///< Communication only.
};

/// The most exposed first, then the longest. Counts only what lies within `window`.
std::vector<KernelTotal> total_kernels(const RankView& view, Interval window = kAllTime);

/// Adds up the entries of each label, in the same order.
std::vector<KernelTotal> merge_kernels(const std::vector<KernelTotal>& parts);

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
