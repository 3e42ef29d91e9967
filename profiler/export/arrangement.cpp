#include "profiler/export/arrangement.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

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

std::vector<std::vector<model::EventId>> split_into_lanes(const RankPart& part,
                                                          std::vector<model::EventId> ids) {
  // Clipping can give two slices one start, and then the longer must come first.
  std::stable_sort(ids.begin(), ids.end(), [&](model::EventId a, model::EventId b) {
    const analysis::Interval first = part.time_of(a);
    const analysis::Interval second = part.time_of(b);
    return std::tie(first.start_ns, second.end_ns) < std::tie(second.start_ns, first.end_ns);
  });
  LanePacker packer;
  std::vector<std::vector<model::EventId>> lanes;
  for (const model::EventId id : ids) {
    const std::size_t lane = packer.place(part.time_of(id));
    lanes.resize(std::max(lanes.size(), lane + 1));
    lanes[lane].push_back(id);
  }
  return lanes;
}

std::string lane_title(const model::Track& track, std::size_t lane) {
  const std::string& name = track.thread_name.empty() ? track.thread_id : track.thread_name;
  return lane == 0 ? name : fmt::format("{} (lane {})", name, lane + 1);
}

void add_lanes(const RankPart& part, ViewerId& last_id, Arrangement& arranged) {
  const model::Rank& rank = part.view.rank;
  const model::Events& events = rank.events;
  std::vector<std::vector<model::EventId>> shown(rank.tracks.size());
  for (model::EventId id = 0; id < events.size(); ++id) {
    if (is_flow(part.view.label_of(id).phase)) continue;
    if (part.holds(id)) shown[events.track[id]].push_back(id);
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
    for (auto& ids : split_into_lanes(part, std::move(shown[id]))) {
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

Arrangement arrange(const RankPart& part, ViewerId& last_id) {
  Arrangement arranged;
  const ViewerId summary = ++last_id;
  arranged.processes.push_back({summary, timeline::rank_name(part.view.rank)});
  arranged.exposed_lane = {.id = ++last_id, .process = summary, .name = kExposedName};
  for (const analysis::Interval own : part.view.activity().exposed.intervals()) {
    const analysis::Interval time = part.aligned(own);
    if (time.touches(part.window)) arranged.exposed.push_back(time.clipped_to(part.window));
  }
  add_lanes(part, last_id, arranged);
  for (ViewerFlow flow : find_flows(part.view)) {
    if (arranged.lane_ids[flow.from] == 0 || arranged.lane_ids[flow.to] == 0) continue;
    flow.id = ++last_id;
    arranged.flows.push_back(flow);
  }
  return arranged;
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
