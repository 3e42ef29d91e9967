#pragma once

#include <optional>

#include "profiler/analysis/intervals.h"
#include "profiler/analysis/work.h"

namespace weft::analysis {

/// When a rank computes and when it communicates.
struct Activity {
  IntervalSet compute;
  IntervalSet communication;
  IntervalSet exposed;  ///< Communication with no compute beside it.
};

Activity find_activity(const model::Rank& rank, const RankWork& work);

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

/// Counts only what lies within `window`.
RankFigures measure(const model::Rank& rank, const RankWork& work, Interval window = kAllTime);

/// The same, for a caller that has the rank's activity already.
RankFigures measure(const model::Rank& rank, const RankWork& work, const Activity& activity,
                    Interval window = kAllTime);

/// The whole-trace figures of each of run.ranks.
std::vector<RankFigures> measure(const model::Run& run);

}  // namespace weft::analysis
