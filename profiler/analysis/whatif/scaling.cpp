#include <algorithm>

#include "profiler/analysis/roles/rules.h"
#include "profiler/analysis/whatif/edits.h"

namespace weft::analysis {
namespace {

template <typename IsWanted>
std::int64_t scale_work(RankScenario& scenario, double factor, const IsWanted& is_wanted) {
  const RankGraph& graph = scenario.graph();
  std::int64_t count = 0;
  for (NodeId id = 0; id < graph.first_host; ++id) {
    if (graph.nodes[id].kind != NodeKind::kWork || !is_wanted(graph.nodes[id])) continue;
    scenario.durations_ns[id] *= factor;
    ++count;
  }
  return count;
}

/// A range counts with all that lies within it on the host, but not with the work that it launches.
std::int64_t scale_named(RankScenario& scenario, std::string_view pattern, double factor) {
  const RankView& view = scenario.view();
  std::vector<std::uint8_t> is_named;
  for (const model::Label& label : view.run.labels) {
    is_named.push_back(model::is_slice(label.phase) && matches_pattern(pattern, label.name));
  }
  const auto has_name = [&](EventId event) { return is_named[view.events.label[event]] != 0; };
  const std::int64_t count =
      scale_work(scenario, factor, [&](const Node& node) { return has_name(node.event); });
  const RankGraph& rank = scenario.graph();
  std::vector<Interval> ranges;
  for (const EventId event : view.events_where(has_name)) {
    if (!rank.driving_threads[view.events.track[event]] || view.work[event] == Work::kCommunication)
      continue;
    ranges.push_back(rank.calls.aligned(view.time_of(event)));
  }
  if (ranges.empty()) return count;
  const IntervalSet named(ranges);
  scenario.scale_pieces([&](std::size_t i) {
    if (i == 0 || i + 1 == rank.pieces.size()) return 1.0;
    const Interval time = {rank.pieces[i].start_ns, rank.pieces[i + 1].start_ns};
    const auto named_ns = static_cast<double>(named.covered_ns(time));
    return named_ns == 0 ? 1.0
                         : 1 - (1 - factor) * named_ns / static_cast<double>(time.length_ns());
  });
  return count + std::ssize(ranges);
}

}  // namespace

void scale_host(RankScenario& scenario, double factor,
                const std::function<bool(const HostPiece&)>& is_wanted) {
  const std::vector<HostPiece>& pieces = scenario.graph().pieces;
  scenario.scale_pieces([&](std::size_t i) {
    return !pieces[i].is_unprofiled && is_wanted(pieces[i]) ? factor : 1.0;
  });
}

std::int64_t cut_host_syncs(RankScenario& scenario) {
  std::int64_t count = 0;
  for (const Edge& edge : scenario.graph().edges) {
    if (edge.kind != EdgeKind::kHostSync) continue;
    scenario.cut(edge);
    ++count;
  }
  return count;
}

std::int64_t scale_time(RankScenario& scenario, std::string_view what, double factor) {
  const RankView& view = scenario.view();
  std::int64_t count = 0;
  const auto scale_kinds = [&](const auto& is_wanted) {
    scale_host(scenario, factor, [&](const HostPiece& piece) {
      count += is_wanted(piece.kind) && piece.event != kNoEvent ? 1 : 0;
      return is_wanted(piece.kind);
    });
  };
  if (what == time_kind_name(TimeKind::kCommunication)) {
    return scale_work(scenario, factor,
                      [](auto& node) { return node.work == Work::kCommunication; });
  }
  if (what == time_kind_name(TimeKind::kCompute)) {
    count = scale_work(scenario, factor, [](auto& node) { return node.work == Work::kCompute; });
    if (!view.on_device()) scale_kinds([](TimeKind kind) { return kind == TimeKind::kCompute; });
  } else if (what == time_kind_name(TimeKind::kHost)) {
    scale_kinds([](TimeKind kind) { return kind != TimeKind::kCompute; });
  } else if (what == time_kind_name(TimeKind::kDataLoading)) {
    scale_kinds([](TimeKind kind) { return kind == TimeKind::kDataLoading; });
  } else {
    count = scale_named(scenario, what, factor);
  }
  return count;
}

}  // namespace weft::analysis
