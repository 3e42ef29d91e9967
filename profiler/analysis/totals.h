#pragma once

#include <cstdint>
#include <vector>

#include "profiler/analysis/overlap.h"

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
std::vector<KernelTotal> total_kernels(const model::Rank& rank, const RankWork& work,
                                       const Activity& activity, Interval window = kAllTime);

/// Adds up the entries of each label, in the same order.
std::vector<KernelTotal> merge_kernels(const std::vector<KernelTotal>& parts);

}  // namespace weft::analysis
