#include "profiler/analysis/launches.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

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

}  // namespace

std::vector<bool> find_device_tracks(const model::Rank& rank, const model::LabelTable& labels,
                                     const RankWork& work) {
  std::vector<std::uint8_t> is_projection;
  for (const model::Label& label : labels) {
    is_projection.push_back(label.category == "gpu_user_annotation" ||
                            label.category == "cuda_sync");
  }
  std::vector<std::uint8_t> on_device(rank.tracks.size());
  for (std::size_t event = 0; event < rank.events.size(); ++event) {
    const bool is_work = work.basis == Basis::kDevice && work.events[event] != Work::kNone;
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

Nesting::Nesting(const model::Rank& rank, const model::LabelTable& labels) {
  const model::Events& events = rank.events;
  model::reserve_column(parents_, events.size());
  parents_.assign(events.size(), kNoEvent);
  const std::vector<std::uint8_t> is_slice = mark_slices(labels);
  // Until its track's turn, an event's entry names the track's next event. That spares a column.
  std::vector<model::EventId> firsts(rank.tracks.size(), kNoEvent);
  std::vector<std::size_t> counts(rank.tracks.size());
  for (auto event = static_cast<model::EventId>(events.size()); event-- > 0;) {
    parents_[event] = std::exchange(firsts[events.track[event]], event);
    ++counts[events.track[event]];
  }
  for (std::size_t track = 0; track < firsts.size(); ++track) {
    std::vector<model::EventId> ids;
    ids.reserve(counts[track]);
    for (auto event = firsts[track]; event != kNoEvent; event = parents_[event])
      ids.push_back(event);
    sort_outermost_first(events, ids);
    model::EventId open = kNoEvent;
    for (const model::EventId event : ids) {
      while (open != kNoEvent && events.end_ns(open) < events.end_ns(event)) open = parents_[open];
      parents_[event] = open;
      if (is_slice[events.label[event]] != 0) open = event;
    }
  }
}

std::vector<model::EventId> Nesting::enclosing(model::EventId event) const {
  std::vector<model::EventId> ranges;
  while ((event = parents_[event]) != kNoEvent) ranges.push_back(event);
  return ranges;
}

}  // namespace weft::analysis
