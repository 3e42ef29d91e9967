#include "profiler/timeline/marks.h"

#include <algorithm>

namespace weft::timeline {

Matches::Matches(const Timeline& timeline, std::span<const EventRef> events) {
  if (events.empty()) return;
  ranks.resize(timeline.ranks.size());
  std::vector<std::vector<analysis::Interval>> times(ranks.size());
  for (const EventRef match : events) {
    const model::Events& all = timeline.ranks[match.rank].source->events;
    ranks[match.rank].events.resize(all.size());
    ranks[match.rank].events[match.event] = true;
    analysis::Interval time = analysis::interval_of(all, match.event);
    if (time.length_ns() == 0) ++time.end_ns;
    times[match.rank].push_back(time);
  }
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    ranks[rank].time = Coverage(analysis::IntervalSet(std::move(times[rank])));
  }
}

analysis::Interval aligned_span(const Timeline& timeline, const Landmarks& landmarks,
                                EventRef event) {
  return landmarks.aligned(
      event.rank, analysis::interval_of(timeline.ranks[event.rank].source->events, event.event));
}

std::optional<std::uint32_t> collective_of(const Timeline& timeline, const Landmarks& landmarks,
                                           EventRef event) {
  if (landmarks.collectives == nullptr ||
      timeline.ranks[event.rank].kind_of(event.event) != Kind::kCommunication) {
    return std::nullopt;
  }
  for (const analysis::Call& call : landmarks.collectives->ranks[event.rank].calls) {
    if (std::count(call.events.begin(), call.events.end(), event.event) > 0) return call.collective;
  }
  return std::nullopt;
}

}  // namespace weft::timeline
