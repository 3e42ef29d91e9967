#include "profiler/analysis/ranks/launches.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <string_view>

#include "profiler/analysis/sorting.h"
#include "storage/model/columns.h"

namespace weft::analysis {
namespace {

/// Numbers each track's process. A source that puts several processes in one rank calls their
/// devices "PID/DEVICE"; in any other, a rank is one process.
std::vector<std::uint32_t> number_processes(const std::vector<model::Track>& tracks,
                                            const std::vector<bool>& on_device) {
  std::map<std::string_view, std::uint32_t> numbers;
  const auto process_of = [&](std::size_t track) {
    const std::string_view id = tracks[track].process_id;
    const std::size_t end = id.find_first_not_of("0123456789");
    return end != 0 && end < id.size() && id[end] == '/' ? id.substr(0, end) : id;
  };
  for (std::size_t track = 0; track < tracks.size(); ++track) {
    if (!on_device[track] || process_of(track) == tracks[track].process_id) continue;
    numbers.try_emplace(process_of(track), numbers.size() + 1);
  }
  std::vector<std::uint32_t> processes(tracks.size());
  for (std::size_t track = 0; track < tracks.size(); ++track) {
    const auto found = numbers.find(process_of(track));
    if (found != numbers.end()) processes[track] = found->second;
  }
  return processes;
}

/// `wanted`, and the slices that hold the start of one of them on its track. All are sorted.
std::vector<EventId> events_around(const RankView& view, const std::vector<EventId>& wanted) {
  const model::Events& events = view.events;
  std::vector<std::vector<std::int64_t>> starts(view.rank.tracks.size());
  for (const EventId event : wanted) {
    starts[events.track[event]].push_back(events.start_ns[event]);
  }
  for (std::vector<std::int64_t>& track : starts) sort_by_merging_runs(track, std::less());
  std::vector<std::size_t> places(starts.size());
  std::vector<EventId> slices;
  for (EventId event = 0; event < events.size(); ++event) {
    const std::vector<std::int64_t>& own = starts[events.track[event]];
    if (own.empty() || !view.role_of(event).is_slice) continue;
    const Interval time = interval_of(events, event);
    if (time.end_ns < own.front() || time.start_ns > own.back()) continue;
    std::size_t& next = places[events.track[event]];
    next = partition_point_near(own, next, [&](std::int64_t ns) { return ns < time.start_ns; });
    if (own[next] <= time.end_ns) slices.push_back(event);
  }
  std::vector<EventId> all;
  std::set_union(wanted.begin(), wanted.end(), slices.begin(), slices.end(),
                 std::back_inserter(all));
  return all;
}

/// Calls `visit` with each Launch whose correlation id `is_wanted`.
template <typename IsWanted, typename Visit>
void visit_launches(const RankView& view, const IsWanted& is_wanted, const Visit& visit) {
  const model::Events& events = view.events;
  const std::vector<bool>& on_device = view.device_tracks();
  const std::vector<std::uint32_t> processes = number_processes(view.rank.tracks, on_device);
  const auto is_linked = [&](EventId event, bool of_device) {
    return events.link[event] != model::kNoLink && is_wanted(events.link[event]) &&
           on_device[events.track[event]] == of_device && view.role_of(event).is_slice;
  };
  const auto id_of = [&](EventId event) {
    return std::pair(processes[events.track[event]], events.link[event]);
  };
  const auto precedes = [&](EventId a, EventId b) {
    return id_of(a) == id_of(b) ? events.start_ns[a] < events.start_ns[b] : id_of(a) < id_of(b);
  };
  std::vector<EventId> calls = view.events_where([&](EventId id) { return is_linked(id, false); });
  sort_by_merging_runs(calls, precedes);
  std::size_t after = 0;
  for (EventId event = 0; event < events.size(); ++event) {
    if (!is_linked(event, true)) continue;
    after =
        partition_point_near(calls, after, [&](EventId call) { return !precedes(event, call); });
    // Where an id recurs, the last call that began before the work did. Failing that, the first:
    // the two clocks can disagree a little.
    if (after > 0 && id_of(calls[after - 1]) == id_of(event)) {
      visit(Launch{calls[after - 1], event});
    } else if (after < calls.size() && id_of(calls[after]) == id_of(event)) {
      visit(Launch{calls[after], event});
    }
  }
}

}  // namespace

std::vector<EventId> find_launches(const RankView& view) {
  std::vector<EventId> launches;
  model::reserve_column(launches, view.events.size());
  launches.assign(view.events.size(), kNoEvent);
  visit_launches(
      view, [](std::int64_t) { return true; }, [&](Launch one) { launches[one.work] = one.call; });
  return launches;
}

std::vector<Launch> find_launches_of(const RankView& view, std::vector<std::int64_t> ids) {
  std::ranges::sort(ids);
  std::vector<Launch> launches;
  visit_launches(
      view, [&](std::int64_t id) { return std::ranges::binary_search(ids, id); },
      [&](Launch one) { launches.push_back(one); });
  return launches;
}

std::vector<EventId> find_launching_ranges(const RankView& view, const std::vector<EventId>& work,
                                           const std::function<bool(const Role&)>& is_wanted) {
  std::vector<EventId> ranges(work.size());
  std::ranges::transform(work, ranges.begin(), [&](EventId id) { return view.launch_of(id); });
  const Nesting nesting(view, ranges);
  for (EventId& range : ranges) {
    while (range != kNoEvent && !is_wanted(view.role_of(range))) range = nesting.parent(range);
  }
  return ranges;
}

Nesting::Nesting(const RankView& view, std::vector<EventId> wanted) {
  std::erase(wanted, kNoEvent);
  if (wanted.empty()) return;
  sort_by_merging_runs(wanted, std::less());
  wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
  const model::Events& events = view.events;
  events_ = events_around(view, wanted);
  parents_.resize(events_.size());
  std::size_t place = 0;
  for (const std::vector<EventId>& track : view.by_track(events_)) {
    std::vector<EventId> open;
    for (const EventId event : track) {
      while (!open.empty() && events.end_ns(open.back()) < events.end_ns(event)) open.pop_back();
      place = partition_point_near(events_, place, [&](EventId id) { return id < event; });
      parents_[place] = open.empty() ? kNoEvent : open.back();
      if (view.role_of(event).is_slice) open.push_back(event);
    }
  }
}

EventId Nesting::parent(EventId event) const {
  return parents_.at(std::lower_bound(events_.begin(), events_.end(), event) - events_.begin());
}

}  // namespace weft::analysis
