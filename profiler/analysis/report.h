#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profiler/analysis/collectives/collectives.h"
#include "profiler/analysis/figures/breakdown.h"
#include "profiler/analysis/figures/exposure.h"
#include "profiler/analysis/figures/overlap_cost.h"
#include "profiler/analysis/figures/totals.h"
#include "profiler/analysis/findings/finding.h"
#include "profiler/analysis/graph/critical_path.h"
#include "profiler/analysis/whatif/whatif.h"

namespace weft::analysis {

struct RankReport : RankTimes {
  std::vector<KernelTotal> kernels;
  Exposure exposure;
  KindTimes host_ns{};        ///< Of the whole trace, as is the next.
  double own_compute_ns = 0;  ///< As compute_time_ns() has it.
  bool is_shown = true;
  bool is_empty = false;  ///< It recorded no work where its peers did, so its figures are unknown.

  bool counts() const { return is_shown && !is_empty; }
};

/// One step over the ranks that have it.
struct StepSummary {
  std::int64_t number = 0;
  std::int64_t ranks = 0;
  std::uint32_t slowest = 0;  ///< The index in run.ranks of the rank with the longest span.
  Breakdown time;             ///< That rank's.
  bool is_whole = true;
};

/// Everything that is derived from a run, for the terminal, the page and the window alike.
struct Report {
  std::vector<Finding> findings;   ///< The largest gain first. Empty for a healthy run.
  std::vector<RankReport> ranks;   ///< One for each of run.ranks.
  std::vector<StepSummary> steps;  ///< By number.
  /// Summed over the ranks: the most exposed first, then the longest.
  std::vector<KernelTotal> kernels;
  CauseTotals causes{};                            ///< Means over the ranks, in kCauses' order.
  std::shared_ptr<const Collectives> collectives;  ///< See filter_collectives().
  CriticalPath path;
  EdgeCounts edges;
  /// What a finding's gain is a share of: mean_step_ns, or without steps the longest span.
  std::int64_t step_ns = 0;
  OverlapCost overlap_cost;
  std::vector<Prediction> predictions;
  std::int64_t origin_ns = 0;     ///< Analysis::origin_ns().
  std::int64_t mean_span_ns = 0;  ///< Over the ranks: what a finding's cost is a share of.
  std::int64_t mean_idle_ns = 0;
  std::int64_t counted_ranks = 0;  ///< Those that means are taken over.
  std::int64_t mean_step_ns = 0;   ///< Of the whole steps, on the rank where it is longest.
  std::vector<RangeTotal> ranges;  ///< Only where nothing communicates. The longest first.
};

/// Counts only what lies within `window`, which is on aligned clocks.
Report make_report(const Analysis& analysis, Interval window = kAllTime);

/// Only the ranks' times and the collectives, which need no dependency graph.
Report make_time_report(const Analysis& analysis, Interval window);

}  // namespace weft::analysis
