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

struct RankReport {
  RankFigures figures;
  std::vector<KernelTotal> kernels;
};

/// Everything that is derived from a run, for the terminal, the store and the window alike.
struct Report {
  std::vector<RankReport> ranks;  ///< One for each of run.ranks.
  /// Summed over the ranks: the most exposed first, then the longest.
  std::vector<KernelTotal> kernels;
};

/// Counts only what lies within `window`.
Report make_report(const model::Run& run, Interval window = kAllTime);

}  // namespace weft::analysis
