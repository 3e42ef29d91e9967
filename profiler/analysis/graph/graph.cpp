#include "profiler/analysis/graph/graph.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "profiler/analysis/graph/rank_graph.h"
#include "profiler/system/threads.h"
#include "storage/model/columns.h"

namespace weft::analysis {
namespace {

using EdgeList = std::vector<std::pair<NodeId, Edge>>;

/// The mean transfer of the matched collectives of a group, an op and a size.
using UsualTransfers =
    std::map<std::tuple<std::uint32_t, Op, std::optional<std::int64_t>>, std::int64_t>;

UsualTransfers find_usual_transfers(const Collectives& all) {
  UsualTransfers usual;
  for (const CollectiveTotal& total : all.totals) {
    std::int64_t sum_ns = 0;
    std::int64_t count = 0;
    for (const std::uint32_t index : total.collectives) {
      if (all.matched[index].calls.size() < 2) continue;
      sum_ns += all.matched[index].transfer_ns;
      ++count;
    }
    if (count > 0 && total.bytes) usual[{total.group, total.op, total.bytes}] = sum_ns / count;
  }
  return usual;
}

/// When a call's bytes can move, on the clock of its rank, `own`.
Interval transfer_bounds(const RankViews& ranks, const Collectives& all,
                         const UsualTransfers& usual, const RankCalls& own, const Call& call) {
  const Collective& collective = all.matched[call.collective];
  if (collective.calls.size() < 2) {
    // Its peers' calls were not captured. Beyond what its like take, it waited for them.
    const auto like = usual.find({call.group, call.op, call.bytes});
    if (like == usual.end() || call.events.size() > 1) return kAllTime;
    return {call.time.end_ns - like->second, kAllTime.end_ns};
  }
  const std::int64_t offset_ns = own.offset_at(call.time.end_ns);
  if (!collective.is_point_to_point || !ranks[collective.calls[0].rank_index]
                                            .role_of(all.call(collective.calls[0]).events[0])
                                            .is(Tag::kPostedMessage)) {
    return {collective.time.start_ns + collective.late_ns - offset_ns, kAllTime.end_ns};
  }
  // Its range stays open until its caller waits, so the earlier of the two ends is the truer.
  Interval bounds = kAllTime;
  for (const CallRef ref : collective.calls) {
    const Call& half = all.call(ref);
    const std::int64_t start_ns =
        posting_ns(ranks[ref.rank_index], half).value_or(half.time.start_ns);
    const Interval time =
        all.ranks[ref.rank_index].aligned({start_ns, half.time.end_ns}).moved_by(-offset_ns);
    bounds = {std::max(bounds.start_ns, time.start_ns), std::min(bounds.end_ns, time.end_ns)};
  }
  return bounds.length_ns() >= 0 ? bounds : Interval{bounds.start_ns, kAllTime.end_ns};
}

void align(RankGraph& part, const RankCalls& clock) {
  if (clock.clock_offset_ns == 0 && clock.drift.empty()) return;
  const auto move = [&](std::int64_t& ns) { ns += clock.offset_at(ns); };
  for (Node& node : part.nodes) {
    move(node.time.start_ns);
    move(node.time.end_ns);
  }
  for (HostPiece& piece : std::span(part.rank.pieces).subspan(1)) move(piece.start_ns);
}

/// A collective is one node across its ranks: the transfer runs from the last member's arrival.
EdgeList join_ranks(const Collectives& collectives, Graph& graph) {
  EdgeList edges;
  for (const Collective& collective : collectives.matched) {
    if (collective.calls.size() < 2) continue;
    const auto join = static_cast<NodeId>(graph.nodes.size());
    const EdgeKind kind = collective.is_point_to_point ? EdgeKind::kMessage : EdgeKind::kCollective;
    const auto transfer_of = [&](CallRef ref) {
      return graph.ranks[ref.rank_index].call_nodes[ref.call];
    };
    Node node{.time = {kAllTime.start_ns, kAllTime.start_ns}, .kind = NodeKind::kJoin};
    for (const CallRef ref : collective.calls) {
      const NodeId arrival = transfer_of(ref) - 1;
      edges.push_back({join, {arrival, kind, true}});
      if (graph.nodes[arrival].time.start_ns < node.time.start_ns) continue;
      node.time = graph.nodes[arrival].time;
      node.rank = ref.rank_index;
    }
    graph.nodes.push_back(node);
    for (const CallRef ref : collective.calls) {
      if (graph.nodes[transfer_of(ref)].time.end_ns < node.time.start_ns) continue;
      edges.push_back({transfer_of(ref), {join, kind, true}});
    }
  }
  return edges;
}

void index_edges(const std::vector<EdgeList>& lists, Graph& graph) {
  std::vector<std::uint32_t>& firsts = graph.first_edges;
  firsts.assign(graph.nodes.size() + 2, 0);
  for (const EdgeList& list : lists) {
    for (const auto& entry : list) ++firsts[entry.first + 2];
  }
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
  model::reserve_column(graph.edges, firsts.back());
  graph.edges.resize(firsts.back());
  for (const EdgeList& list : lists) {
    for (const auto& [to, edge] : list) {
      graph.edges[firsts[to + 1]++] = edge;
      graph.inferred_edges += edge.is_observed ? 0 : 1;
    }
  }
  firsts.pop_back();
}

/// Depth first. An edge that closes a circle is removed.
void sort_nodes(Graph& graph) {
  enum State : std::uint8_t { kNew, kOpen, kDone };
  std::vector<State> states(graph.nodes.size());
  std::vector<std::pair<NodeId, std::uint32_t>> open;  // Each with its next edge.
  graph.order.reserve(states.size());
  for (NodeId root = 0; root < states.size(); ++root) {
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
  }
  if (graph.dropped_edges == 0) return;
  std::vector<EdgeList> kept(1);
  for (NodeId node = 0; node < states.size(); ++node) {
    for (const Edge& edge : graph.edges_to(node)) {
      if (edge.from != kNoNode) kept[0].emplace_back(node, edge);
    }
  }
  graph.inferred_edges = 0;
  index_edges(kept, graph);
}

/// Each edge gets the usual lag of its kind. The last one gets the rest of the gap too, if that is
/// no more than a reaction takes; otherwise nothing explains it.
void settle_lags(Graph& graph, NodeId id, const RankGraph* part) {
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
    if (id < graph.ranks[node.rank].first_host &&
        graph.nodes[edge.from].kind != NodeKind::kArrival &&
        graph.nodes[edge.from].kind != NodeKind::kJoin) {
      usual_ns = edge.kind == EdgeKind::kLaunch ? part->launch_lag_ns : part->stream_lag_ns;
    }
    edge.lag_ns = std::min(usual_ns, gap_ns);
    if (last != nullptr && gap_ns - edge.lag_ns >= node.delay_ns) continue;
    last = &edge;
    node.delay_ns = gap_ns - edge.lag_ns;
  }
  const bool on_host = node.work != Work::kNone && part->view.role_of(node.event).host;
  if (last != nullptr && node.delay_ns <= (on_host ? kHostReactionNs : kDeviceReactionNs)) {
    last->lag_ns += std::exchange(node.delay_ns, 0);
  }
}

void fix_early_work(const RankViews& ranks, const Steps& steps, const Collectives& collectives,
                    Graph& graph) {
  std::optional<Interval> first_steps;
  for (const RankView& view : ranks) {
    const std::vector<Step>& own = steps.ranks[view.index].steps;
    if (!own.empty()) extend(first_steps, collectives.ranks[view.index].aligned(own[0].time));
  }
  if (!first_steps) return;
  std::erase_if(graph.order, [&](NodeId id) {
    const bool is_early =
        graph.nodes[id].time.end_ns <= first_steps->start_ns && graph.nodes[id].work != Work::kNone;
    if (is_early) graph.fixed.push_back(id);
    return is_early;
  });
}

void mark_long_pieces(Graph& graph, GraphRank& rank) {
  std::vector<std::int64_t> balance_ns(rank.pieces.size());
  for (NodeId id = rank.first_host; id < rank.end; ++id) {
    if (graph.nodes[id].kind != NodeKind::kHost) continue;
    graph.visit_pieces(graph.nodes[id], kAllTime, [&](std::size_t piece, Interval time) {
      balance_ns[piece] +=
          time.length_ns() > kLongestDispatchNs ? time.length_ns() : -time.length_ns();
      rank.pieces[piece].is_long = balance_ns[piece] > 0;
    });
  }
}

}  // namespace

const char* edge_text(EdgeKind kind) {
  constexpr std::array kTexts = {"thread order", "forward to backward", "stream order",
                                 "launch",       "stream wait",         "chunk to GEMM",
                                 "host sync",    "wait for a result",   "full launch queue",
                                 "collective",   "send to receive"};
  return kTexts.at(static_cast<std::size_t>(kind));
}

NodeId Graph::host_node_at(std::uint32_t rank, std::int64_t time_ns) const {
  const GraphRank& own = ranks[rank];
  if (own.first_host == own.end) return kNoNode;
  const auto found =
      std::partition_point(nodes.begin() + own.first_host, nodes.begin() + own.end - 1,
                           [&](const Node& node) { return node.time.end_ns < time_ns; });
  return static_cast<NodeId>(found - nodes.begin());
}

Graph build_graph(const RankViews& ranks, const Steps& steps, const Collectives& collectives) {
  const UsualTransfers usual = find_usual_transfers(collectives);
  std::vector<RankGraph> parts;
  for (const RankView& view : ranks) {
    parts.push_back({view, steps.ranks[view.index], collectives.ranks[view.index].calls});
  }
  system::for_each_index(parts.size(), [&](std::size_t i) {
    std::vector<Interval> transfers;
    for (const Call& call : parts[i].calls) {
      transfers.push_back(transfer_bounds(ranks, collectives, usual, collectives.ranks[i], call));
    }
    build_rank_graph(parts[i], transfers);
    align(parts[i], collectives.ranks[i]);
    parts[i].tasks = std::vector<Task>();
  });
  Graph graph;
  std::size_t count = collectives.matched.size();
  for (const RankGraph& part : parts) count += part.nodes.size();
  model::reserve_column(graph.nodes, count);
  std::vector<EdgeList> lists;
  for (RankGraph& part : parts) {
    const auto first = static_cast<NodeId>(graph.nodes.size());
    const std::vector<Node> nodes = std::move(part.nodes);
    graph.nodes.insert(graph.nodes.end(), nodes.begin(), nodes.end());
    GraphRank& rank = graph.ranks.emplace_back(std::move(part.rank));
    for (NodeId* id : {&rank.first_work, &rank.first_host, &rank.end}) *id += first;
    for (NodeId& id : rank.call_nodes) id += first;
    for (auto& [to, edge] : lists.emplace_back(std::move(part.edges))) {
      to += first;
      edge.from += first;
    }
  }
  for (GraphRank& rank : graph.ranks) mark_long_pieces(graph, rank);
  lists.push_back(join_ranks(collectives, graph));
  index_edges(lists, graph);
  lists.clear();
  if (!ranks.empty()) ranks[0].check_cancelled();
  sort_nodes(graph);
  for (NodeId id = 0; id < graph.nodes.size(); ++id)
    settle_lags(graph, id, &parts[graph.nodes[id].rank]);
  fix_early_work(ranks, steps, collectives, graph);
  return graph;
}

}  // namespace weft::analysis
