#include "profiler/export/arrangement.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

#include "profiler/analysis/launches.h"
#include "profiler/analysis/overlap.h"
#include "profiler/export/flows.h"
#include "profiler/timeline/timeline.h"

namespace weft::writers {
namespace {

/// Puts each slice of a track, given in order, in the first lane where it nests.
class LanePacker {
 public:
  std::size_t place(analysis::Interval slice) {
    for (std::size_t lane = 0; lane < kStackedLanes; ++lane) {
      if (lane == open_ends_.size()) open_ends_.emplace_back();
      std::vector<std::int64_t>& ends = open_ends_[lane];
      while (!ends.empty() && ends.back() <= slice.start_ns) ends.pop_back();
      if (!ends.empty() && ends.back() < slice.end_ns) continue;
      ends.push_back(slice.end_ns);
      return lane;
    }
    std::size_t lane = kStackedLanes + flat_lanes_.size();
    if (!flat_lanes_.empty() && flat_lanes_.begin()->first <= slice.start_ns) {
      lane = flat_lanes_.extract(flat_lanes_.begin()).mapped();
    }
    flat_lanes_.emplace(slice.end_ns, lane);
    return lane;
  }

 private:
  // Further lanes hold one slice at a time, so that finding one takes logarithmic time.
  static constexpr std::size_t kStackedLanes = 16;

  std::vector<std::vector<std::int64_t>> open_ends_;
  std::multimap<std::int64_t, std::size_t> flat_lanes_;  // By when each is free.
};

std::vector<std::vector<model::EventId>> split_into_lanes(const model::Events& events,
                                                          std::vector<model::EventId> ids,
                                                          analysis::Interval window) {
  // Clipping can give two slices one start, and then the longer must come first.
  const auto clipped = [&](model::EventId id) {
    return analysis::interval_of(events, id).clipped_to(window);
  };
  std::stable_sort(ids.begin(), ids.end(), [&](model::EventId a, model::EventId b) {
    const analysis::Interval first = clipped(a);
    const analysis::Interval second = clipped(b);
    return std::tie(first.start_ns, second.end_ns) < std::tie(second.start_ns, first.end_ns);
  });
  LanePacker packer;
  std::vector<std::vector<model::EventId>> lanes;
  for (const model::EventId id : ids) {
    const std::size_t lane = packer.place(clipped(id));
    lanes.resize(std::max(lanes.size(), lane + 1));
    lanes[lane].push_back(id);
  }
  return lanes;
}

std::string lane_title(const model::Track& track, std::size_t lane) {
  const std::string& name = track.thread_name.empty() ? track.thread_id : track.thread_name;
  return lane == 0 ? name : fmt::format("{} (lane {})", name, lane + 1);
}

void add_lanes(const model::Run& run, const model::Rank& rank, analysis::Interval window,
               ViewerId& last_id, Arrangement& arranged) {
  const model::Events& events = rank.events;
  std::vector<std::vector<model::EventId>> shown(rank.tracks.size());
  for (model::EventId id = 0; id < events.size(); ++id) {
    if (is_flow(run.labels[events.label[id]].phase)) continue;
    if (analysis::interval_of(events, id).touches(window)) shown[events.track[id]].push_back(id);
  }
  std::map<std::string_view, ViewerId> process_ids;
  for (const model::TrackId id : timeline::source_order(rank.tracks)) {
    if (shown[id].empty()) continue;
    const model::Track& track = rank.tracks[id];
    ViewerId& process = process_ids[track.process_id];
    if (process == 0) {
      process = ++last_id;
      const std::string& name = track.process_name.empty() ? track.process_id : track.process_name;
      arranged.processes.push_back(
          {process, fmt::format("{}: {}", timeline::rank_name(rank), name)});
    }
    std::size_t count = 0;
    for (auto& ids : split_into_lanes(events, std::move(shown[id]), window)) {
      arranged.lanes.push_back({0, process, lane_title(track, count++), id, std::move(ids)});
    }
  }
  arranged.lane_ids.resize(events.size());
  for (ViewerLane& lane : arranged.lanes) {
    lane.id = ++last_id;
    for (const model::EventId id : lane.events) arranged.lane_ids[id] = lane.id;
  }
}

}  // namespace

Arrangement arrange(const model::Run& run, const model::Rank& rank, const analysis::RankWork& work,
                    analysis::Interval window, ViewerId& last_id) {
  Arrangement arranged;
  const ViewerId summary = ++last_id;
  arranged.processes.push_back({summary, timeline::rank_name(rank)});
  arranged.exposed_lane = {.id = ++last_id, .process = summary, .name = kExposedName};
  const analysis::Activity activity = analysis::find_activity(rank, work);
  for (const analysis::Interval interval : activity.exposed.intervals()) {
    if (interval.touches(window)) arranged.exposed.push_back(interval.clipped_to(window));
  }
  add_lanes(run, rank, window, last_id, arranged);
  for (ViewerFlow flow : find_flows(rank, run.labels, work)) {
    if (arranged.lane_ids[flow.from] == 0 || arranged.lane_ids[flow.to] == 0) continue;
    flow.id = ++last_id;
    arranged.flows.push_back(flow);
  }
  return arranged;
}

std::int64_t first_time_ns(const model::Run& run, analysis::Interval window) {
  std::optional<std::int64_t> first_ns;
  for (const model::Rank& rank : run.ranks) {
    for (std::size_t event = 0; event < rank.events.size(); ++event) {
      const analysis::Interval interval = analysis::interval_of(rank.events, event);
      if (!interval.touches(window)) continue;
      const std::int64_t start_ns = interval.clipped_to(window).start_ns;
      first_ns = std::min(first_ns.value_or(start_ns), start_ns);
    }
  }
  return first_ns.value_or(0);
}

std::string describe_caveats(const model::Run& run) {
  std::string text;
  const auto add = [&](const std::string& part) { text += (text.empty() ? "" : "; ") + part; };
  const auto rate = run.attributes.find(model::attribute::kPacedLink);
  if (rate != run.attributes.end()) add("paced link: " + rate->second);
  if (run.attributes.contains(model::attribute::kSimulatedGpu)) add("simulated GPU");
  for (const model::Warning& warning : run.warnings) {
    add(fmt::format("warning: {} ({})", warning.code, warning.count));
  }
  return text;
}

}  // namespace weft::writers
