#include "profiler/analysis/graph/critical_path.h"

#include <algorithm>
#include <unordered_map>

namespace weft::analysis {
namespace {

/// Walks back from the end of a period to its start, over the edge that let each node start.
class PathWalker {
 public:
  PathWalker(const Scenario& scenario, const Schedule& schedule, std::uint32_t rank)
      : scenario_(scenario), graph_(scenario.graph()), schedule_(schedule), rank_(rank) {
    for (NodeId id = graph_.ranks[rank].first_work; id < graph_.ranks[rank].first_host; ++id)
      work_.push_back(id);
    std::ranges::stable_sort(work_, {}, [&](NodeId id) { return schedule[id].end_ns; });
  }

  /// In time order, without gaps.
  std::vector<PathSegment> walk(Interval period) {
    left_ = period;
    segments_.clear();
    NodeId id = last_node(period.end_ns);
    if (id != kNoNode) add(id, schedule_[id].end_ns, TimeKind::kUnknown, kNoEvent);
    while (id != kNoNode && left_.length_ns() > 0) {
      add_node(id);
      const Node& node = graph_.nodes[id];
      const EventId event = node.kind == NodeKind::kHost ? kNoEvent : node.event;
      const Edge* edge = scenario_.last_edge_to(id, schedule_);
      if (edge == nullptr) {
        const bool began_later = node.rank != rank_ && id == graph_.ranks[node.rank].first_host;
        add(id, left_.start_ns, began_later ? TimeKind::kLateStart : TimeKind::kUnknown, event);
        break;
      }
      add(id, schedule_[edge->from].end_ns + edge->lag_ns, TimeKind::kUnknown, event);
      add(id, schedule_[edge->from].end_ns, TimeKind::kLaunchLatency, event);
      id = edge->from;
    }
    if (left_.length_ns() > 0) segments_.push_back({left_, rank_});
    std::ranges::reverse(segments_);
    return segments_;
  }

 private:
  /// A step ends when its device work does, or else when the host begins the next.
  NodeId last_node(std::int64_t end_ns) const {
    const auto after = std::ranges::partition_point(
        work_, [&](NodeId id) { return schedule_[id].end_ns < end_ns; });
    if (after != work_.end() && schedule_[*after].end_ns == end_ns &&
        graph_.nodes[*after].kind == NodeKind::kWork)
      return *after;
    const GraphRank& rank = graph_.ranks[rank_];
    const auto host =
        std::partition_point(schedule_.begin() + rank.first_host, schedule_.begin() + rank.end,
                             [&](Interval time) { return time.end_ns < end_ns; });
    const bool has_host = host != schedule_.begin() + rank.end;
    if (has_host && host->end_ns == end_ns) return static_cast<NodeId>(host - schedule_.begin());
    // Or it ends as the next one's work starts, or a window cuts it.
    constexpr std::ptrdiff_t kStreamsTried = 16;
    for (auto next = after; next != work_.end() && next - after < kStreamsTried; ++next) {
      if (schedule_[*next].start_ns <= end_ns) return *next;
    }
    if (has_host) return static_cast<NodeId>(host - schedule_.begin());
    return after != work_.end() ? *after : work_.empty() ? kNoNode : work_.back();
  }

  /// The time from `from_ns` to where the walk has got to.
  void add(NodeId id, std::int64_t from_ns, TimeKind kind, EventId event,
           std::uint32_t piece = kNoIndex) {
    from_ns = std::max(from_ns, left_.start_ns);
    if (from_ns >= left_.end_ns) return;
    segments_.push_back({{from_ns, left_.end_ns}, graph_.nodes[id].rank, event, id, kind, piece});
    left_.end_ns = from_ns;
  }

  void add_node(NodeId id) {
    const Node& node = graph_.nodes[id];
    if (node.kind != NodeKind::kHost) {
      const TimeKind kind =
          node.kind == NodeKind::kHostWait ? TimeKind::kHost : time_kind_of(node.work);
      return add(id, schedule_[id].start_ns, kind, node.event);
    }
    starts_.clear();
    double since_ns = 0;
    graph_.visit_pieces(node, kAllTime, [&](std::size_t piece, Interval time) {
      starts_.emplace_back(piece, schedule_[id].start_ns + static_cast<std::int64_t>(since_ns));
      since_ns += scenario_.piece_factor(node.rank, piece) * static_cast<double>(time.length_ns());
    });
    for (; !starts_.empty(); starts_.pop_back()) {
      const auto [index, start_ns] = starts_.back();
      const HostPiece& piece = graph_.ranks[node.rank].pieces[index];
      add(id, start_ns, piece.kind, piece.event, index);
    }
  }

  const Scenario& scenario_;
  const Graph& graph_;
  const Schedule& schedule_;
  std::uint32_t rank_;
  std::vector<NodeId> work_;  // The rank's, by end.
  Interval left_;
  std::vector<PathSegment> segments_;
  std::vector<std::pair<std::uint32_t, std::int64_t>> starts_;
};

/// The profiler was off for `ns` of the path, which is then its longest stretch without an event.
void leave_out_unprofiled(std::vector<PathSegment>& segments, std::int64_t ns) {
  std::vector<PathSegment*> longest;
  for (PathSegment& segment : segments) longest.push_back(&segment);
  std::ranges::stable_sort(longest, std::greater(), [](const PathSegment* segment) {
    const bool is_gap = segment->event == kNoEvent || segment->kind == TimeKind::kUnknown;
    return std::pair(is_gap, segment->time.length_ns());
  });
  for (PathSegment* segment : longest) {
    const std::int64_t cut_ns = std::min(ns, segment->time.length_ns());
    segment->time.start_ns += cut_ns;
    ns -= cut_ns;
  }
  std::erase_if(segments, [](const PathSegment& segment) { return segment.time.length_ns() == 0; });
}

std::vector<PathTotal> total_by_name(const Analysis& analysis,
                                     const std::vector<PathSegment>& segments) {
  std::vector<PathTotal> totals;
  std::vector<std::unordered_map<std::uint64_t, std::size_t>> places(analysis.ranks().size());
  for (const PathSegment& segment : segments) {
    std::optional<model::LabelId> label;
    if (segment.event != kNoEvent && segment.kind != TimeKind::kLaunchLatency) {
      label = analysis.run().ranks[segment.rank].events.label[segment.event];
    }
    const std::uint64_t key = std::uint64_t{label.value_or(kNoIndex)} * kTimeKinds +
                              static_cast<std::size_t>(segment.kind);
    const auto [place, is_new] = places[segment.rank].try_emplace(key, totals.size());
    if (is_new) totals.push_back({segment.kind, segment.rank, label});
    PathTotal& total = totals[place->second];
    total.time_ns += segment.time.length_ns();
    if (segment.time.length_ns() > total.longest.time.length_ns()) total.longest = segment;
  }
  std::ranges::stable_sort(totals, std::greater(), &PathTotal::time_ns);
  return totals;
}

}  // namespace

CriticalPath find_critical_path(const Analysis& analysis, const Scenario& scenario,
                                const Schedule& schedule, const StepTimes& times) {
  CriticalPath path{.ranks = std::vector<KindTimes>(analysis.ranks().size())};
  if (times.periods.empty()) return path;
  PathWalker walker(scenario, schedule, times.rank);
  for (const Period& period : times.periods) {
    std::vector<PathSegment> segments = walker.walk(period.time);
    if (period.unprofiled_ns > 0) leave_out_unprofiled(segments, period.unprofiled_ns);
    StepPath& step = path.steps.emplace_back(StepPath{period.step, period.length_ns()});
    for (const PathSegment& segment : segments) {
      for (KindTimes* sums : {&step.kinds, &path.kinds, &path.ranks[segment.rank]}) {
        (*sums)[static_cast<std::size_t>(segment.kind)] += segment.time.length_ns();
      }
    }
    path.length_ns += step.length_ns;
    path.segments.insert(path.segments.end(), segments.begin(), segments.end());
  }
  path.totals = total_by_name(analysis, path.segments);
  return path;
}

}  // namespace weft::analysis
