#include "profiler/analysis/graph/critical_path.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "profiler/analysis/sorting.h"
#include "profiler/system/threads.h"

namespace weft::analysis {
namespace {

/// A step ends when its device work does, or else when the host begins the next.
class LastNodes {
 public:
  explicit LastNodes(const RankReplay& rank)
      : graph_(*rank.graph), schedule_(rank.schedule), work_(graph_.first_host) {
    std::iota(work_.begin(), work_.end(), 0);
    sort_by_merging_runs(
        work_, [&](NodeId a, NodeId b) { return schedule_[a].end_ns < schedule_[b].end_ns; });
  }

  NodeId at(std::int64_t end_ns) const {
    const auto after = std::ranges::partition_point(
        work_, [&](NodeId id) { return schedule_[id].end_ns < end_ns; });
    if (after != work_.end() && schedule_[*after].end_ns == end_ns &&
        graph_.nodes[*after].kind == NodeKind::kWork)
      return *after;
    const auto host = std::partition_point(schedule_.begin() + graph_.first_host,
                                           schedule_.begin() + graph_.first_join,
                                           [&](Interval time) { return time.end_ns < end_ns; });
    const bool has_host = host != schedule_.begin() + graph_.first_join;
    if (has_host && host->end_ns == end_ns) return static_cast<NodeId>(host - schedule_.begin());
    // Or it ends as the next one's work starts, or a window cuts it.
    constexpr std::ptrdiff_t kStreamsTried = 16;
    for (auto next = after; next != work_.end() && next - after < kStreamsTried; ++next) {
      if (schedule_[*next].start_ns <= end_ns) return *next;
    }
    if (has_host) return static_cast<NodeId>(host - schedule_.begin());
    return after != work_.end() ? *after : work_.empty() ? kNoNode : work_.back();
  }

 private:
  const RankGraph& graph_;
  const Schedule& schedule_;
  std::vector<NodeId> work_;  // By end.
};

/// Walks back from the end of a period to its start, over the edge that let each node start.
class PathWalker {
 public:
  PathWalker(Interval period, std::uint32_t rank, NodeId last)
      : home_(rank), left_(period), next_{rank, kNoIndex}, id_(last) {}

  /// The rank that the walk has got to, or kNoIndex at its end.
  std::uint32_t rank() const { return next_.rank_index; }

  /// Walks on `own`, which is that rank, until the path leaves it.
  void walk(const RankReplay& own, const Joins& joins) {
    const RankGraph& graph = *own.graph;
    const Schedule& schedule = own.schedule;
    if (next_.call != kNoIndex) id_ = graph.call_nodes[next_.call] - 1;
    next_ = {kNoIndex};
    if (id_ != kNoNode) add(graph, schedule[id_].end_ns, {});
    while (id_ != kNoNode && left_.length_ns() > 0) {
      const Node& node = graph.nodes[id_];
      if (node.kind == NodeKind::kJoin) {
        next_ = joins[graph.collective_of(id_)].last;
        return;
      }
      add_node(own);
      const EventId event = node.kind == NodeKind::kHost ? kNoEvent : node.event;
      const Edge* edge = own.scenario.last_edge_to(id_, schedule);
      if (edge == nullptr) {
        const bool began_later = graph.rank() != home_ && id_ == graph.first_host;
        return add(
            graph, left_.start_ns,
            {.event = event, .kind = began_later ? TimeKind::kLateStart : TimeKind::kUnknown});
      }
      add(graph, schedule[edge->from].end_ns + edge->lag_ns, {.event = event});
      add(graph, schedule[edge->from].end_ns, {.event = event, .kind = TimeKind::kLaunchLatency});
      id_ = edge->from;
    }
  }

  /// In time order, without gaps.
  std::vector<PathSegment> finish() && {
    if (left_.length_ns() > 0) segments_.push_back({left_, home_});
    std::ranges::reverse(segments_);
    return std::move(segments_);
  }

 private:
  /// The time from `from_ns` to where the walk has got to.
  void add(const RankGraph& graph, std::int64_t from_ns, PathSegment segment) {
    from_ns = std::max(from_ns, left_.start_ns);
    if (from_ns >= left_.end_ns) return;
    const std::vector<model::LabelId>& labels = graph.view->events.label;
    segment.time = {from_ns, std::exchange(left_.end_ns, from_ns)};
    segment.rank = graph.rank();
    if (segment.event != kNoEvent) segment.label = labels[segment.event];
    if (segment.activity != kNoEvent) segment.activity_label = labels[segment.activity];
    segments_.push_back(segment);
  }

  void add_node(const RankReplay& own) {
    const RankGraph& graph = *own.graph;
    const Node& node = graph.nodes[id_];
    const std::int64_t node_ns = own.schedule[id_].start_ns;
    if (node.kind != NodeKind::kHost) {
      const bool is_wait = node.kind == NodeKind::kHostWait;
      return add(
          graph, node_ns,
          {.event = node.event,
           .kind = is_wait ? TimeKind::kHost : time_kind_of(node.work),
           .is_host_sync = is_wait && std::ranges::count(graph.edges_to(id_), EdgeKind::kHostSync,
                                                         &Edge::kind) > 0});
    }
    starts_.clear();
    double since_ns = 0;
    graph.visit_pieces(node, kAllTime, [&](std::size_t piece, Interval time) {
      starts_.emplace_back(piece, node_ns + static_cast<std::int64_t>(since_ns));
      since_ns += own.scenario.piece_factor(piece) * static_cast<double>(time.length_ns());
    });
    for (; !starts_.empty(); starts_.pop_back()) {
      const HostPiece& piece = graph.pieces[starts_.back().first];
      add(graph, starts_.back().second,
          {.event = piece.event,
           .kind = piece.kind,
           .is_piece = true,
           .code = piece.code,
           .activity = piece.activity});
    }
  }

  std::uint32_t home_;
  Interval left_;
  CallRef next_;  // With a call, the walk goes on from its arrival.
  NodeId id_;
  std::vector<PathSegment> segments_;
  std::vector<std::pair<std::uint32_t, std::int64_t>> starts_;
};

/// All periods are walked together, so that those that are on one rank share its loading.
std::vector<PathWalker> walk_periods(const Analysis& analysis, const Replay& replay) {
  const std::uint32_t home = replay.times.rank;
  std::vector<std::shared_ptr<const RankReplay>> kept(analysis.ranks().size());
  kept[home] = std::make_shared<const RankReplay>(analysis, replay, home);
  const LastNodes last(*kept[home]);
  std::vector<PathWalker> walkers;
  for (const Period& period : replay.times.periods)
    walkers.emplace_back(period.time, home, last.at(period.time.end_ns));
  while (true) {
    std::map<std::uint32_t, std::vector<PathWalker*>> by_rank;
    for (PathWalker& walker : walkers) {
      if (walker.rank() != kNoIndex) by_rank[walker.rank()].push_back(&walker);
    }
    if (by_rank.empty()) return walkers;
    std::vector<std::uint32_t> to_load;
    for (const auto& [rank, here] : by_rank) {
      if (!kept[rank]) to_load.push_back(rank);
      if (!kept[rank]) continue;
      for (PathWalker* walker : here) walker->walk(*kept[rank], replay.joins);
    }
    if (to_load.empty()) continue;
    system::for_each_index(to_load.size(), [&](std::size_t i) {
      const std::uint32_t rank = to_load[i];
      const auto own = std::make_shared<const RankReplay>(analysis, replay, rank);
      if (analysis.ranks().is_in_memory(rank)) kept[rank] = own;
      for (PathWalker* walker : by_rank.at(rank)) {
        while (walker->rank() == rank) walker->walk(*own, replay.joins);
      }
    });
  }
}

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
      label = segment.label;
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

CriticalPath find_critical_path(const Analysis& analysis, const Replay& replay) {
  CriticalPath path{.ranks = std::vector<KindTimes>(analysis.ranks().size())};
  if (replay.times.periods.empty()) return path;
  std::vector<PathWalker> walkers = walk_periods(analysis, replay);
  for (const Period& period : replay.times.periods) {
    std::vector<PathSegment> segments = std::move(walkers[path.steps.size()]).finish();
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
