#include "profiler/analysis/graph/replay.h"

#include <algorithm>

#include "storage/model/columns.h"

namespace weft::analysis {
namespace {

template <typename Item>
std::vector<Item> column_of(std::size_t count) {
  std::vector<Item> column;
  model::reserve_column(column, count);
  column.resize(count);
  return column;
}

}  // namespace

Schedule traced_schedule(const Graph& graph) {
  Schedule schedule = column_of<Interval>(graph.nodes.size());
  std::ranges::transform(graph.nodes, schedule.begin(), &Node::time);
  return schedule;
}

Scenario::Scenario(const Graph& graph)
    : durations_ns(column_of<double>(graph.nodes.size())),
      delays_ns(column_of<std::int64_t>(graph.nodes.size())),
      graph_(&graph),
      piece_factors_(graph.ranks.size()),
      is_cut_(graph.edges.size()) {
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    durations_ns[id] = static_cast<double>(graph.nodes[id].time.length_ns());
    delays_ns[id] = graph.nodes[id].delay_ns;
  }
}

double Scenario::scaled_ns(const Node& host, Interval part) const {
  double ns = 0;
  graph_->visit_pieces(host, part, [&](std::size_t piece, Interval time) {
    ns += piece_factor(host.rank, piece) * static_cast<double>(time.length_ns());
  });
  return ns;
}

void Scenario::scale_pieces(std::uint32_t rank,
                            const std::function<double(std::size_t)>& factor_of) {
  const GraphRank& own = graph_->ranks[rank];
  std::vector<float>& factors = piece_factors_[rank];
  factors.resize(own.pieces.size(), 1);
  for (std::size_t i = 0; i < factors.size(); ++i) factors[i] *= static_cast<float>(factor_of(i));
  for (NodeId id = own.first_host; id < own.end; ++id) {
    const Node& node = graph_->nodes[id];
    if (node.kind == NodeKind::kHost) durations_ns[id] = scaled_ns(node, kAllTime);
  }
}

std::int64_t Scenario::cut_host_syncs() {
  std::int64_t count = 0;
  for (const Edge& edge : graph_->edges) {
    if (edge.kind != EdgeKind::kHostSync) continue;
    cut(edge);
    ++count;
  }
  return count;
}

Schedule Scenario::replay() const {
  // Only factors beyond all reason get this far, and then the times must not overflow.
  constexpr std::int64_t kLatestNs = kAllTime.end_ns;
  constexpr double kLongestNs = 1e17;
  constexpr double kHalfNs = 0.5;  // To round: no duration is negative.
  Schedule schedule = column_of<Interval>(graph_->nodes.size());
  for (const NodeId id : graph_->fixed) schedule[id] = graph_->nodes[id].time;
  for (const NodeId id : graph_->order) {
    const std::span<const Edge> edges = graph_->edges_to(id);
    std::int64_t ready_ns = edges.empty() ? 0 : kAllTime.start_ns;
    for (const Edge& edge : edges) {
      if (!holds(edge)) continue;
      ready_ns = std::max(ready_ns, schedule[edge.from].end_ns + edge.lag_ns);
    }
    const std::int64_t start_ns = std::min(ready_ns + delays_ns[id], kLatestNs);
    schedule[id] = {start_ns, start_ns + static_cast<std::int64_t>(
                                             std::min(durations_ns[id] + kHalfNs, kLongestNs))};
  }
  return schedule;
}

const Edge* Scenario::last_edge_to(NodeId node, const Schedule& schedule) const {
  const Edge* last = nullptr;
  // Of edges that end together, the one whose source ended last is the likelier cause.
  const auto key = [&](const Edge& edge) {
    return std::pair(schedule[edge.from].end_ns + edge.lag_ns, schedule[edge.from].end_ns);
  };
  for (const Edge& edge : graph_->edges_to(node)) {
    if (holds(edge) && (last == nullptr || key(edge) > key(*last))) last = &edge;
  }
  return last;
}

std::int64_t Scenario::host_time_ns(std::uint32_t rank, std::int64_t traced_ns,
                                    const Schedule& schedule) const {
  const NodeId id = graph_->host_node_at(rank, traced_ns);
  if (id == kNoNode) return traced_ns;
  const Node& node = graph_->nodes[id];
  if (traced_ns >= node.time.end_ns) return schedule[id].end_ns + (traced_ns - node.time.end_ns);
  if (node.kind == NodeKind::kHost) {
    if (traced_ns <= node.time.start_ns)
      return schedule[id].start_ns - (node.time.start_ns - traced_ns);
    return schedule[id].start_ns +
           static_cast<std::int64_t>(scaled_ns(node, {node.time.start_ns, traced_ns}));
  }
  // Within a wait, which begins where the node before it ends.
  const std::int64_t since_ns = traced_ns - graph_->nodes[id - 1].time.end_ns;
  return std::min(schedule[id - 1].end_ns + since_ns, schedule[id].end_ns);
}

}  // namespace weft::analysis
