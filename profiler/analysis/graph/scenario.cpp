#include "profiler/analysis/graph/scenario.h"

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

RankScenario::RankScenario(const RankGraph& graph)
    : durations_ns(column_of<double>(graph.nodes.size())),
      delays_ns(column_of<std::int64_t>(graph.nodes.size())),
      graph_(&graph),
      is_cut_(graph.edges.size()) {
  for (NodeId id = 0; id < graph.nodes.size(); ++id) {
    durations_ns[id] = static_cast<double>(graph.nodes[id].time.length_ns());
    delays_ns[id] = graph.nodes[id].delay_ns;
  }
}

double RankScenario::scaled_ns(const Node& host, Interval part) const {
  double ns = 0;
  graph_->visit_pieces(host, part, [&](std::size_t piece, Interval time) {
    ns += piece_factor(piece) * static_cast<double>(time.length_ns());
  });
  return ns;
}

void RankScenario::scale_pieces(const std::function<double(std::size_t)>& factor_of) {
  piece_factors_.resize(graph_->pieces.size(), 1);
  for (std::size_t i = 0; i < piece_factors_.size(); ++i)
    piece_factors_[i] *= static_cast<float>(factor_of(i));
  for (NodeId id = graph_->first_host; id < graph_->first_join; ++id) {
    const Node& node = graph_->nodes[id];
    if (node.kind == NodeKind::kHost) durations_ns[id] = scaled_ns(node, kAllTime);
  }
}

Schedule RankScenario::replay(const Joins& joins) const {
  Schedule schedule = column_of<Interval>(graph_->nodes.size());
  for (const NodeId id : graph_->order) {
    const std::span<const Edge> edges = graph_->edges_to(id);
    std::int64_t start_ns = edges.empty() ? 0 : kAllTime.start_ns;
    for (const Edge& edge : edges) {
      if (holds(edge))
        start_ns = std::max(start_ns, later_by(schedule[edge.from].end_ns, edge.lag_ns));
    }
    start_ns = later_by(start_ns, delays_ns[id]);
    if (graph_->nodes[id].is_fixed) start_ns = graph_->nodes[id].time.start_ns;
    if (id >= graph_->first_join) start_ns = joins[graph_->collective_of(id)].time_ns;
    schedule[id] = {start_ns, later_by(start_ns, length_ns(id))};
  }
  return schedule;
}

const Edge* RankScenario::last_edge_to(NodeId node, const Schedule& schedule) const {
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

std::array<Moment, 2> RankScenario::host_moments(std::int64_t traced_ns) const {
  const NodeId id = graph_->host_node_at(traced_ns);
  Moment moment{id, traced_ns};
  if (id == kNoNode) return {moment, moment};
  const Node& node = graph_->nodes[id];
  if (traced_ns >= node.time.end_ns) {
    moment.after_ns = later_by(length_ns(id), traced_ns - node.time.end_ns);
  } else if (node.kind != NodeKind::kHost) {
    // Within a wait, which begins where the node before it ends.
    const std::int64_t since_ns = traced_ns - graph_->nodes[id - 1].time.end_ns;
    return {Moment{id - 1, later_by(length_ns(id - 1), since_ns)}, Moment{id, length_ns(id)}};
  } else if (traced_ns <= node.time.start_ns) {
    moment.after_ns = traced_ns - node.time.start_ns;
  } else {
    moment.after_ns = static_cast<std::int64_t>(std::min(
        scaled_ns(node, {node.time.start_ns, traced_ns}), static_cast<double>(length_ns(id))));
  }
  return {moment, moment};
}

std::int64_t RankScenario::host_time_ns(std::int64_t traced_ns, const Schedule& schedule) const {
  std::int64_t time_ns = kAllTime.end_ns;
  for (const auto [node, after_ns] : host_moments(traced_ns))
    time_ns = std::min(time_ns, later_by(node == kNoNode ? 0 : schedule[node].start_ns, after_ns));
  return time_ns;
}

}  // namespace weft::analysis
