// From a rank's draft to its graph: aligned, joined to its peers, ordered, and with its lags.

#include <algorithm>
#include <numeric>

#include "profiler/analysis/graph/draft.h"
#include "storage/model/columns.h"

namespace weft::analysis {
namespace {

using EdgeList = std::vector<std::pair<NodeId, Edge>>;

void align(RankGraph& graph) {
  if (graph.calls.clock_offset_ns == 0 && graph.calls.drift.empty()) return;
  const auto move = [&](std::int64_t& ns) { ns += graph.calls.offset_at(ns); };
  for (Node& node : graph.nodes) {
    move(node.time.start_ns);
    move(node.time.end_ns);
  }
  for (HostPiece& piece : std::span(graph.pieces).subspan(1)) move(piece.start_ns);
}

/// A transfer runs from the last member's arrival. The joins are added in an order that all ranks
/// share.
void add_joins(const Collectives& all, const Joins& joins, RankGraph& graph, EdgeList& edges) {
  const std::vector<Call>& calls = graph.calls.calls;
  std::vector<std::uint32_t> joined;
  for (std::uint32_t call = 0; call < calls.size(); ++call) {
    if (all.matched[calls[call].collective].calls.size() > 1) joined.push_back(call);
  }
  std::ranges::sort(joined, {}, [&](std::uint32_t call) {
    return std::tuple(joins[calls[call].collective].time_ns, calls[call].collective, call);
  });
  for (const std::uint32_t call : joined) {
    const auto join = static_cast<NodeId>(graph.nodes.size());
    const std::int64_t time_ns = joins[calls[call].collective].time_ns;
    const EdgeKind kind = all.matched[calls[call].collective].is_point_to_point
                              ? EdgeKind::kMessage
                              : EdgeKind::kCollective;
    const NodeId transfer = graph.call_nodes[call];
    graph.nodes.push_back({{time_ns, time_ns}, 0, call, NodeKind::kJoin});
    edges.push_back({join, {transfer - 1, kind, true}});
    if (graph.nodes[transfer].time.end_ns >= time_ns)
      edges.push_back({transfer, {join, kind, true}});
  }
}

void index_edges(const EdgeList& list, RankGraph& graph) {
  std::vector<std::uint32_t>& firsts = graph.first_edges;
  firsts.assign(graph.nodes.size() + 2, 0);
  for (const auto& entry : list) ++firsts[entry.first + 2];
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
  model::reserve_column(graph.edges, firsts.back());
  graph.edges.resize(firsts.back());
  for (const auto& [to, edge] : list) graph.edges[firsts[to + 1]++] = edge;
  firsts.pop_back();
}

/// Depth first, from the arrivals. An edge that closes a circle is removed.
void sort_nodes(RankGraph& graph) {
  enum State : std::uint8_t { kNew, kOpen, kDone };
  std::vector<State> states(graph.nodes.size());
  std::vector<std::pair<NodeId, std::uint32_t>> open;  // Each with its next edge.
  graph.order.reserve(states.size());
  const auto add_from = [&](NodeId root) {
    if (states[root] == kNew) open.emplace_back(root, graph.first_edges[root]);
    while (!open.empty()) {
      auto& [node, next] = open.back();
      states[node] = kOpen;
      if (next == graph.first_edges[node + 1]) {
        states[node] = kDone;
        graph.order.push_back(node);
        open.pop_back();
        continue;
      }
      NodeId& from = graph.edges[next++].from;
      if (states[from] == kOpen) {
        from = kNoNode;
        ++graph.dropped_edges;
      } else if (states[from] == kNew) {
        open.emplace_back(from, graph.first_edges[from]);
      }
    }
  };
  for (NodeId join = graph.first_join; join < states.size(); ++join)
    add_from(graph.call_nodes[graph.nodes[join].event] - 1);
  for (NodeId node = 0; node < states.size(); ++node) add_from(node);
  if (graph.dropped_edges == 0) return;
  EdgeList kept;
  for (NodeId node = 0; node < states.size(); ++node) {
    for (const Edge& edge : graph.edges_to(node)) {
      if (edge.from != kNoNode) kept.emplace_back(node, edge);
    }
  }
  index_edges(kept, graph);
}

/// Each edge gets the usual lag of its kind. The last one gets the rest of the gap too, if that is
/// no more than a reaction takes; otherwise nothing explains it.
void settle_lags(RankGraph& graph, NodeId id, const Draft& draft) {
  Node& node = graph.nodes[id];
  const std::span edges =
      std::span(graph.edges).subspan(graph.first_edges[id], graph.edges_to(id).size());
  if (node.kind == NodeKind::kHostWait) {
    for (const Edge& edge : edges) {
      node.time.start_ns =
          std::clamp(graph.nodes[edge.from].time.end_ns, node.time.start_ns, node.time.end_ns);
    }
  }
  Edge* last = nullptr;
  node.delay_ns = node.time.start_ns;
  for (Edge& edge : edges) {
    const std::int64_t gap_ns = node.time.start_ns - graph.nodes[edge.from].time.end_ns;
    std::int64_t usual_ns = 0;
    if (id < graph.first_host && graph.nodes[edge.from].kind != NodeKind::kArrival &&
        graph.nodes[edge.from].kind != NodeKind::kJoin) {
      usual_ns = edge.kind == EdgeKind::kLaunch ? draft.launch_lag_ns : draft.stream_lag_ns;
    }
    edge.lag_ns = std::min(usual_ns, gap_ns);
    if (last != nullptr && gap_ns - edge.lag_ns >= node.delay_ns) continue;
    last = &edge;
    node.delay_ns = gap_ns - edge.lag_ns;
  }
  const bool on_host = node.work != Work::kNone && draft.view.role_of(node.event).host;
  if (last != nullptr && node.delay_ns <= (on_host ? kHostReactionNs : kDeviceReactionNs)) {
    last->lag_ns += std::exchange(node.delay_ns, 0);
  }
}

HostCode code_of(const RankView& view, const HostPiece& piece, bool is_long) {
  if (piece.kind != TimeKind::kHost) return HostCode::kOther;
  if (view.on_device()) return is_long ? HostCode::kLong : HostCode::kDispatch;
  // On a CPU, an operator that computes little and takes long has only lost its core.
  const bool is_operator =
      piece.event != kNoEvent && view.role_of(piece.event).category == Category::kOperator;
  return is_long && !is_operator ? HostCode::kLong : HostCode::kOther;
}

void mark_host_code(RankGraph& graph) {
  std::vector<std::int64_t> balance_ns(graph.pieces.size());
  for (NodeId id = graph.first_host; id < graph.first_join; ++id) {
    if (graph.nodes[id].kind != NodeKind::kHost) continue;
    graph.visit_pieces(graph.nodes[id], kAllTime, [&](std::size_t piece, Interval time) {
      balance_ns[piece] +=
          time.length_ns() > kLongestDispatchNs ? time.length_ns() : -time.length_ns();
    });
  }
  for (std::size_t i = 0; i < balance_ns.size(); ++i)
    graph.pieces[i].code = code_of(*graph.view, graph.pieces[i], balance_ns[i] > 0);
}

}  // namespace

NodeId RankGraph::host_node_at(std::int64_t time_ns) const {
  if (first_host == first_join) return kNoNode;
  const auto found =
      std::partition_point(nodes.begin() + first_host, nodes.begin() + first_join - 1,
                           [&](const Node& node) { return node.time.end_ns < time_ns; });
  return static_cast<NodeId>(found - nodes.begin());
}

std::shared_ptr<const RankGraph> build_rank_graph(std::shared_ptr<const RankView> view,
                                                  const RankSteps& steps,
                                                  const Collectives& collectives,
                                                  const Graph& graph) {
  const std::uint32_t index = view->index;
  const auto built =
      std::make_shared<RankGraph>(RankGraph{std::move(view), steps, collectives.ranks[index]});
  RankGraph& own = *built;
  Draft draft{*own.view, steps, own.calls.calls, own};
  fill_draft(draft, graph.transfers[index]);
  draft.tasks = std::vector<Task>();
  own.nodes = std::move(draft.nodes);
  align(own);
  mark_host_code(own);
  add_joins(collectives, graph.joins, own, draft.edges);
  index_edges(std::exchange(draft.edges, EdgeList()), own);
  own.view->check_cancelled();
  sort_nodes(own);
  for (NodeId id = 0; id < own.first_join; ++id) {
    settle_lags(own, id, draft);
    own.nodes[id].is_fixed =
        id < own.first_host && own.nodes[id].time.end_ns <= graph.first_step_ns;
  }
  return built;
}

}  // namespace weft::analysis
