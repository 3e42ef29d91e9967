#include "profiler/analysis/launches.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

#include "profiler/analysis/families.h"
#include "profiler/analysis/intervals.h"
#include "profiler/analysis/merge_runs.h"
#include "profiler/analysis/search_near.h"
#include "storage/model/columns.h"

namespace weft::analysis {
namespace {

std::vector<std::uint8_t> mark_slices(const model::LabelTable& labels) {
  std::vector<std::uint8_t> is_slice;
  for (const model::Label& label : labels) is_slice.push_back(model::is_slice(label.phase));
  return is_slice;
}

std::vector<std::uint8_t> mark_host_collectives(const model::LabelTable& labels) {
  std::vector<std::uint8_t> is_marked;
  for (const model::Label& label : labels) is_marked.push_back(is_host_collective(label.name));
  return is_marked;
}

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
std::vector<model::EventId> events_around(const model::Rank& rank,
                                          const std::vector<std::uint8_t>& is_slice,
                                          const std::vector<model::EventId>& wanted) {
  const model::Events& events = rank.events;
  std::vector<std::vector<std::int64_t>> starts(rank.tracks.size());
  for (const model::EventId event : wanted) {
    starts[events.track[event]].push_back(events.start_ns[event]);
  }
  for (std::vector<std::int64_t>& track : starts) sort_by_merging_runs(track, std::less());
  std::vector<std::size_t> places(starts.size());
  std::vector<model::EventId> slices;
  for (model::EventId event = 0; event < events.size(); ++event) {
    const std::vector<std::int64_t>& own = starts[events.track[event]];
    if (own.empty() || is_slice[events.label[event]] == 0) continue;
    const Interval time = interval_of(events, event);
    if (time.end_ns < own.front() || time.start_ns > own.back()) continue;
    std::size_t& next = places[events.track[event]];
    next = partition_point_near(own, next, [&](std::int64_t ns) { return ns < time.start_ns; });
    if (own[next] <= time.end_ns) slices.push_back(event);
  }
  std::vector<model::EventId> all;
  std::set_union(wanted.begin(), wanted.end(), slices.begin(), slices.end(),
                 std::back_inserter(all));
  return all;
}

}  // namespace

std::vector<bool> find_device_tracks(const model::Rank& rank, const model::LabelTable& labels,
                                     const RankWork& work) {
  std::vector<std::uint8_t> is_projection;
  for (const model::Label& label : labels) {
    is_projection.push_back(label.category == "gpu_user_annotation" ||
                            label.category == "cuda_sync");
  }
  const std::vector<std::uint8_t> on_host = mark_host_collectives(labels);
  std::vector<std::uint8_t> on_device(rank.tracks.size());
  for (std::size_t event = 0; event < rank.events.size(); ++event) {
    const bool is_work = work.basis == Basis::kDevice && work.events[event] != Work::kNone &&
                         on_host[rank.events.label[event]] == 0;
    if (is_work || is_projection[rank.events.label[event]] != 0) {
      on_device[rank.events.track[event]] = 1;
    }
  }
  return {on_device.begin(), on_device.end()};
}

std::vector<model::EventId> find_launches(const model::Rank& rank, const model::LabelTable& labels,
                                          const RankWork& work) {
  const model::Events& events = rank.events;
  const std::vector<bool> on_device = find_device_tracks(rank, labels, work);
  const std::vector<std::uint32_t> processes = number_processes(rank.tracks, on_device);
  const std::vector<std::uint8_t> is_slice = mark_slices(labels);
  const auto is_linked = [&](model::EventId event, bool of_device) {
    return events.link[event] != model::kNoLink && is_slice[events.label[event]] != 0 &&
           on_device[events.track[event]] == of_device;
  };
  const auto id_of = [&](model::EventId event) {
    return std::pair(processes[events.track[event]], events.link[event]);
  };
  const auto precedes = [&](model::EventId a, model::EventId b) {
    return id_of(a) == id_of(b) ? events.start_ns[a] < events.start_ns[b] : id_of(a) < id_of(b);
  };

  std::vector<model::EventId> calls;
  for (model::EventId event = 0; event < events.size(); ++event) {
    if (is_linked(event, false)) calls.push_back(event);
  }
  sort_by_merging_runs(calls, precedes);

  std::vector<model::EventId> launches;
  model::reserve_column(launches, events.size());
  launches.assign(events.size(), kNoEvent);
  std::size_t after = 0;
  for (model::EventId event = 0; event < events.size(); ++event) {
    if (work.basis == Basis::kDevice && work.events[event] != Work::kNone &&
        !on_device[events.track[event]]) {
      launches[event] = event;
    }
    if (!is_linked(event, true)) continue;
    after = partition_point_near(calls, after,
                                 [&](model::EventId call) { return !precedes(event, call); });
    // Where an id recurs, the last call that began before the work did. Failing that, the first:
    // the two clocks can disagree a little.
    if (after > 0 && id_of(calls[after - 1]) == id_of(event)) {
      launches[event] = calls[after - 1];
    } else if (after < calls.size() && id_of(calls[after]) == id_of(event)) {
      launches[event] = calls[after];
    }
  }
  return launches;
}

void sort_outermost_first(const model::Events& events, std::vector<model::EventId>& ids) {
  const auto is_outer = [&](model::EventId a, model::EventId b) {
    return std::tie(events.start_ns[a], events.duration_ns[b]) <
           std::tie(events.start_ns[b], events.duration_ns[a]);
  };
  sort_by_merging_runs(ids, is_outer);
}

Nesting::Nesting(const model::Rank& rank, const model::LabelTable& labels,
                 std::vector<model::EventId> wanted) {
  std::erase(wanted, kNoEvent);
  if (wanted.empty()) return;
  sort_by_merging_runs(wanted, std::less());
  wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
  const model::Events& events = rank.events;
  const std::vector<std::uint8_t> is_slice = mark_slices(labels);
  events_ = events_around(rank, is_slice, wanted);
  parents_.resize(events_.size());
  std::vector<std::vector<model::EventId>> tracks(rank.tracks.size());
  for (const model::EventId event : events_) tracks[events.track[event]].push_back(event);
  std::size_t place = 0;
  for (std::vector<model::EventId>& track : tracks) {
    sort_outermost_first(events, track);
    std::vector<model::EventId> open;
    for (const model::EventId event : track) {
      while (!open.empty() && events.end_ns(open.back()) < events.end_ns(event)) open.pop_back();
      place = partition_point_near(events_, place, [&](model::EventId id) { return id < event; });
      parents_[place] = open.empty() ? kNoEvent : open.back();
      if (is_slice[events.label[event]] != 0) open.push_back(event);
    }
  }
}

model::EventId Nesting::parent(model::EventId event) const {
  return parents_.at(std::lower_bound(events_.begin(), events_.end(), event) - events_.begin());
}

}  // namespace weft::analysis
