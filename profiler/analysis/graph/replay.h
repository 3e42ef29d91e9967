#pragma once

#include <functional>
#include <vector>

#include "profiler/analysis/graph/graph.h"

namespace weft::analysis {

/// When each node of a graph runs, by NodeId.
using Schedule = std::vector<Interval>;

Schedule traced_schedule(const Graph& graph);

/// A graph with other durations. The graph must outlive it.
class Scenario {
 public:
  explicit Scenario(const Graph& graph);

  const Graph& graph() const { return *graph_; }

  // The durations and delays, by NodeId. Those of kHost nodes follow from their pieces.
  std::vector<double> durations_ns;
  std::vector<std::int64_t> delays_ns;

  /// Multiplies the time of each of a rank's pieces by `factor_of(its index)`.
  void scale_pieces(std::uint32_t rank, const std::function<double(std::size_t)>& factor_of);
  /// Its node no longer waits for it. That node must keep another edge.
  void cut(const Edge& edge) { is_cut_[&edge - graph_->edges.data()] = true; }
  /// Returns how many there are.
  std::int64_t cut_host_syncs();

  /// Each node starts as soon as its edges allow. With no change, this is the trace.
  Schedule replay() const;
  /// The edge that lets a node start in `schedule`, or null if it has none.
  const Edge* last_edge_to(NodeId node, const Schedule& schedule) const;
  double piece_factor(std::uint32_t rank, std::size_t piece) const {
    return piece_factors_[rank].empty() ? 1 : piece_factors_[rank][piece];
  }
  /// Where a traced moment of a rank's host falls in `schedule`.
  std::int64_t host_time_ns(std::uint32_t rank, std::int64_t traced_ns,
                            const Schedule& schedule) const;

 private:
  bool holds(const Edge& edge) const { return !is_cut_[&edge - graph_->edges.data()]; }
  double scaled_ns(const Node& host, Interval part) const;

  const Graph* graph_;
  std::vector<std::vector<float>> piece_factors_;  // By rank. Empty while all are 1.
  std::vector<bool> is_cut_;                       // By edge.
};

}  // namespace weft::analysis
