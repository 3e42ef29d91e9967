#pragma once

#include <cstdint>
#include <vector>

#include "profiler/analysis/analysis.h"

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
  std::int64_t compute_ns() const { return compute_only_ns + overlapped_ns; }
  std::int64_t comm_ns() const { return exposed_comm_ns + overlapped_ns; }
};

/// One step of one rank: all that the rank does during Step::time.
struct StepBreakdown {
  std::int64_t number = 0;
  EventId range = 0;
  Interval host;  ///< The step's range.
  Breakdown time;
  bool is_whole = true;  ///< Neither the end of the capture nor the window cuts it.
};

/// docs/reports.md defines each figure.
struct RankFigures {
  std::optional<int> rank;
  Basis basis = Basis::kDevice;
  std::int64_t device_events = 0;
  std::int64_t span_ns = 0;
  std::int64_t compute_ns = 0;
  std::int64_t comm_ns = 0;
  std::int64_t overlapped_ns = 0;

  std::int64_t exposed_comm_ns() const { return comm_ns - overlapped_ns; }
  std::optional<double> overlap_pct() const;
};

/// Where one rank's time went.
struct RankTimes {
  RankFigures figures;
  Breakdown time;                    ///< Of all its work.
  std::vector<StepBreakdown> steps;  ///< In time order.
};

/// Counts only what lies within `window`, which is on the rank's own clock.
RankTimes break_down(const RankView& view, const RankSteps& steps, Interval window = kAllTime);

/// The whole-trace figures of each of run.ranks.
std::vector<RankFigures> measure(const Analysis& analysis);

}  // namespace weft::analysis
