#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

#include "profiler/analysis/graph/graph.h"

namespace weft::analysis {

/// When each node of a rank's graph runs, by NodeId.
using Schedule = std::vector<Interval>;

/// So long after a node starts; with kNoNode, after time 0.
struct Moment {
  NodeId node = kNoNode;
  std::int64_t after_ns = 0;
};

/// Only factors beyond all reason get as far as kAllTime's end, and then times must not overflow.
inline std::int64_t later_by(std::int64_t time_ns, std::int64_t by_ns) {
  return std::min(time_ns + by_ns, kAllTime.end_ns);
}

/// A rank's graph with other durations. The graph must outlive it.
class RankScenario {
 public:
  explicit RankScenario(const RankGraph& graph);

  const RankGraph& graph() const { return *graph_; }
  const RankView& view() const { return *graph_->view; }

  // The durations and delays, by NodeId. Those of kHost nodes follow from their pieces.
  std::vector<double> durations_ns;
  std::vector<std::int64_t> delays_ns;

  /// Multiplies the time of each piece by `factor_of(its index)`.
  void scale_pieces(const std::function<double(std::size_t)>& factor_of);
  /// Its node no longer waits for it. That node must keep another edge.
  void cut(const Edge& edge) { is_cut_[&edge - graph_->edges.data()] = true; }
  bool holds(const Edge& edge) const { return !is_cut_[&edge - graph_->edges.data()]; }

  /// In whole nanoseconds.
  std::int64_t length_ns(NodeId node) const {
    constexpr double kLongestNs = 1e17;
    constexpr double kHalfNs = 0.5;  // To round: no duration is negative.
    if (graph_->nodes[node].is_fixed) return graph_->nodes[node].time.length_ns();
    return static_cast<std::int64_t>(std::min(durations_ns[node] + kHalfNs, kLongestNs));
  }
  double piece_factor(std::size_t piece) const {
    return piece_factors_.empty() ? 1 : piece_factors_[piece];
  }

  /// Each node starts as soon as its edges allow. With no change, this is the trace.
  Schedule replay(const Joins& joins) const;
  /// The edge that lets a node start in `schedule`, or null if it has none.
  const Edge* last_edge_to(NodeId node, const Schedule& schedule) const;
  /// Where a traced time of the host falls: at the earlier of these.
  std::array<Moment, 2> host_moments(std::int64_t traced_ns) const;
  std::int64_t host_time_ns(std::int64_t traced_ns, const Schedule& schedule) const;

 private:
  double scaled_ns(const Node& host, Interval part) const;

  const RankGraph* graph_;
  std::vector<float> piece_factors_;  // Empty while all are 1.
  std::vector<bool> is_cut_;          // By edge.
};

/// A change, as what it does to one rank at a time. A rank's durations are not kept, so `apply` is
/// called whenever they are needed, on any thread: it changes nothing else, and owns all that it
/// needs beside the analysis.
struct Edit {
  /// Returns how many events or calls it changed, if anyone counts those.
  std::function<std::int64_t(RankScenario&)> apply;
  /// Ascending indices into run.ranks. All ranks if it is not set.
  std::optional<std::vector<std::uint32_t>> ranks{};

  bool touches(std::uint32_t rank) const {
    return !ranks || std::ranges::binary_search(*ranks, rank);
  }
};

/// The run with these changes, in order.
using Scenario = std::vector<Edit>;

}  // namespace weft::analysis
