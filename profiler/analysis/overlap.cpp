#include "profiler/analysis/overlap.h"

#include <algorithm>
#include <utility>

namespace weft::analysis {

Activity find_activity(const model::Rank& rank, const RankWork& work) {
  std::vector<Interval> compute;
  std::vector<Interval> communication;
  for (std::size_t event = 0; event < work.events.size(); ++event) {
    if (work.events[event] == Work::kCompute) {
      compute.push_back(work.time_of(rank.events, event));
    } else if (work.events[event] == Work::kCommunication) {
      communication.push_back(interval_of(rank.events, event));
    }
  }
  Activity activity{IntervalSet(std::move(compute)), IntervalSet(std::move(communication)), {}};
  activity.exposed = activity.communication.subtract(activity.compute);
  return activity;
}

std::optional<double> RankFigures::overlap_pct() const {
  if (comm_ns == 0) return std::nullopt;
  return 100 * static_cast<double>(overlapped_ns) / static_cast<double>(comm_ns);
}

RankFigures measure(const model::Rank& rank, const RankWork& work, const Activity& activity,
                    Interval window) {
  std::int64_t count = 0;
  std::optional<Interval> span;
  for (std::size_t event = 0; event < work.events.size(); ++event) {
    const Interval interval = interval_of(rank.events, event);
    if (work.events[event] == Work::kNone || !interval.touches(window)) continue;
    ++count;
    extend(span, interval);
  }
  const std::int64_t comm_ns = activity.communication.covered_ns(window);
  return {.rank = rank.number,
          .basis = work.basis,
          .device_events = work.basis == Basis::kDevice ? count : 0,
          .span_ns = span ? span->clipped_to(window).length_ns() -
                                work.unprofiled.covered_ns(span->clipped_to(window))
                          : 0,
          .compute_ns = activity.compute.covered_ns(window),
          .comm_ns = comm_ns,
          .overlapped_ns = comm_ns - activity.exposed.covered_ns(window)};
}

RankFigures measure(const model::Rank& rank, const RankWork& work, Interval window) {
  return measure(rank, work, find_activity(rank, work), window);
}

std::vector<RankFigures> measure(const model::Run& run) {
  const std::vector<RankWork> work = classify(run);
  std::vector<RankFigures> figures;
  figures.reserve(work.size());
  for (std::size_t i = 0; i < work.size(); ++i) figures.push_back(measure(run.ranks[i], work[i]));
  return figures;
}

}  // namespace weft::analysis
