#include "profiler/analysis/ranks/rank_view.h"

#include <tuple>

#include "profiler/analysis/ranks/launches.h"
#include "profiler/analysis/sorting.h"
#include "weft/error.h"

namespace weft::analysis {

const char* basis_name(Basis basis) { return basis == Basis::kDevice ? "device" : "host"; }

RankView::RankView(const model::Run& whole, const Roles& label_roles, std::uint32_t rank_index,
                   std::stop_token stop)
    : RankFacts{.index = rank_index,
                .is_shown =
                    !whole.ranks[rank_index].attributes.contains(model::attribute::kNotShown)},
      loaded_(whole.ranks[rank_index].load_events()),
      run(whole),
      roles(label_roles),
      rank(whole.ranks[rank_index]),
      events(*loaded_),
      stop_(std::move(stop)) {}

Interval RankView::working_time_of(EventId event) const {
  const auto late = released_ns.empty() ? released_ns.end() : released_ns.find(event);
  return {late == released_ns.end() ? events.start_ns[event] : late->second, events.end_ns(event)};
}

std::vector<EventId> RankView::events_of(Work kind) const {
  return events_where([&](EventId event) { return work[event] == kind; });
}

std::vector<std::vector<EventId>> RankView::by_track(const std::vector<EventId>& ids) const {
  std::vector<std::vector<EventId>> tracks(rank.tracks.size());
  for (const EventId event : ids) tracks[events.track[event]].push_back(event);
  for (std::vector<EventId>& track : tracks) sort_outermost_first(events, track);
  return tracks;
}

std::optional<Interval> RankView::work_span(Interval window) const {
  std::optional<Interval> found;
  for (EventId event = 0; event < work.size(); ++event) {
    if (work[event] != Work::kNone && time_of(event).touches(window)) extend(found, time_of(event));
  }
  return found;
}

const std::vector<bool>& RankView::device_tracks() const {
  return device_tracks_.get([&] {
    std::vector<std::uint8_t> is_stream(rank.tracks.size());
    for (EventId event = 0; event < work.size(); ++event) {
      const Role& role = role_of(event);
      if (role.category == Category::kDeviceRange || role.category == Category::kDeviceSync ||
          (role.device && work[event] != Work::kNone)) {
        is_stream[events.track[event]] = 1;
      }
    }
    return std::vector<bool>(is_stream.begin(), is_stream.end());
  });
}

const std::vector<EventId>& RankView::launches() const {
  return launches_.get([&] { return find_launches(*this); });
}

const Activity& RankView::activity() const {
  return activity_.get([&] {
    check_cancelled();
    std::vector<Interval> compute;
    std::vector<Interval> communication;
    for (EventId event = 0; event < work.size(); ++event) {
      if (work[event] == Work::kCompute) compute.push_back(working_time_of(event));
      if (work[event] == Work::kCommunication) communication.push_back(time_of(event));
    }
    Activity found{IntervalSet(std::move(compute)), IntervalSet(std::move(communication)), {}};
    found.exposed = found.communication.subtract(found.compute);
    return found;
  });
}

void RankView::forget_stages() {
  launches_.forget();
  activity_.forget();
}

void RankView::check_cancelled() const {
  if (stop_.stop_requested()) throw Error(ErrorCode::kAborted, "the analysis was cancelled.");
}

void sort_outermost_first(const model::Events& events, std::vector<EventId>& ids) {
  sort_by_merging_runs(ids, [&](EventId a, EventId b) {
    return std::tie(events.start_ns[a], events.duration_ns[b]) <
           std::tie(events.start_ns[b], events.duration_ns[a]);
  });
}

}  // namespace weft::analysis
