#include "profiler/analysis/launches.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>

namespace weft::analysis {
namespace {

struct HostCall {
  std::uint32_t process = 0;
  std::int64_t correlation = 0;
  std::int64_t start_ns = 0;
  model::EventId event = 0;

  bool operator<(const HostCall& other) const {
    return std::tie(process, correlation, start_ns, event) <
           std::tie(other.process, other.correlation, other.start_ns, other.event);
  }
  bool shares_id_with(const HostCall& other) const {
    return process == other.process && correlation == other.correlation;
  }
};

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

/// Where an id recurs, the last call that began before the work did. Failing that, the first: the
/// two clocks can disagree a little.
model::EventId launch_among(const std::vector<HostCall>& calls, const HostCall& work) {
  const auto after = std::upper_bound(calls.begin(), calls.end(), work);
  if (after != calls.begin() && after[-1].shares_id_with(work)) return after[-1].event;
  return after != calls.end() && after->shares_id_with(work) ? after->event : kNoEvent;
}

}  // namespace

std::vector<bool> find_device_tracks(const model::Rank& rank, const model::LabelTable& labels,
                                     const RankWork& work) {
  std::vector<bool> is_projection;
  for (const model::Label& label : labels) {
    is_projection.push_back(label.category == "gpu_user_annotation" ||
                            label.category == "cuda_sync");
  }
  std::vector<bool> on_device(rank.tracks.size());
  for (std::size_t event = 0; event < rank.events.size(); ++event) {
    const bool is_work = work.basis == Basis::kDevice && work.events[event] != Work::kNone;
    if (is_work || is_projection[rank.events.label[event]]) {
      on_device[rank.events.track[event]] = true;
    }
  }
  return on_device;
}

std::vector<model::EventId> find_launches(const model::Rank& rank, const model::LabelTable& labels,
                                          const RankWork& work) {
  const model::Events& events = rank.events;
  const std::vector<bool> on_device = find_device_tracks(rank, labels, work);
  const std::vector<std::uint32_t> processes = number_processes(rank.tracks, on_device);
  const auto is_linked = [&](model::EventId event) {
    return events.link[event] != model::kNoLink &&
           model::is_slice(labels[events.label[event]].phase);
  };
  const auto key_of = [&](model::EventId event, model::EventId tie_break) {
    return HostCall{processes[events.track[event]], events.link[event], events.start_ns[event],
                    tie_break};
  };

  std::vector<HostCall> calls;
  for (model::EventId event = 0; event < events.size(); ++event) {
    if (!on_device[events.track[event]] && is_linked(event)) calls.push_back(key_of(event, event));
  }
  std::sort(calls.begin(), calls.end());

  std::vector<model::EventId> launches(events.size(), kNoEvent);
  for (model::EventId event = 0; event < events.size(); ++event) {
    if (!on_device[events.track[event]] || !is_linked(event)) continue;
    launches[event] = launch_among(calls, key_of(event, kNoEvent));
  }
  return launches;
}

void sort_outermost_first(const model::Events& events, std::vector<model::EventId>& ids) {
  // A merge sort, because traces are long runs of sorted events.
  std::stable_sort(ids.begin(), ids.end(), [&](model::EventId a, model::EventId b) {
    return std::tie(events.start_ns[a], events.duration_ns[b]) <
           std::tie(events.start_ns[b], events.duration_ns[a]);
  });
}

Nesting::Nesting(const model::Rank& rank, const model::LabelTable& labels)
    : parents_(rank.events.size(), kNoEvent) {
  const model::Events& events = rank.events;
  std::vector<std::vector<model::EventId>> tracks(rank.tracks.size());
  for (model::EventId event = 0; event < events.size(); ++event) {
    tracks[events.track[event]].push_back(event);
  }
  for (std::vector<model::EventId>& ids : tracks) {
    sort_outermost_first(events, ids);
    model::EventId open = kNoEvent;
    for (const model::EventId event : ids) {
      while (open != kNoEvent && events.end_ns(open) < events.end_ns(event)) open = parents_[open];
      parents_[event] = open;
      if (model::is_slice(labels[events.label[event]].phase)) open = event;
    }
  }
}

std::vector<model::EventId> Nesting::enclosing(model::EventId event) const {
  std::vector<model::EventId> ranges;
  while ((event = parents_[event]) != kNoEvent) ranges.push_back(event);
  return ranges;
}

}  // namespace weft::analysis
