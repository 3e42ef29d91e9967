#pragma once

#include <map>

#include "profiler/analysis/whatif/rank_trace.h"

namespace weft::analysis::whatif {

/// A rank's step, or its whole trace if the run has no steps.
struct Period {
  std::int64_t number = 0;
  Interval span;
};

/// The spans of one step, over the ranks that have it.
struct StepSpans {
  double total_ns = 0;
  double ranks = 0;
};

/// Adds up one change's sites, over ranks and steps.
class Savings {
 public:
  void add(const RankTrace& rank, const Period& period, const Site& site);
  bool empty() const { return steps_.empty(); }

  /// Fills in the figures, the evidence and what the trace left unknown. A step is the mean over
  /// its ranks. With `as_quickest`, that is only the range's end, and the step takes as long as on
  /// the rank that is left with least; each rank must then have one site in a step.
  void settle(const std::map<std::int64_t, StepSpans>& spans, bool as_quickest,
              Prediction& prediction) const;

 private:
  struct StepSaving {
    double likely_ns = 0;
    double low_ns = 0;
    double high_ns = 0;
    std::int64_t quickest_ns = kAllTime.end_ns;
  };

  std::map<std::int64_t, StepSaving> steps_;
  std::map<std::uint32_t, std::int64_t> counts_;  // By rank index.
  Site largest_;                                  // Its time is on aligned clocks.
  std::uint32_t largest_rank_ = 0;
  bool has_unknown_wait_ = false;
  bool has_unknown_shape_ = false;
  bool has_unknown_group_ = false;
};

}  // namespace weft::analysis::whatif
