#pragma once

#include <span>
#include <utility>
#include <vector>

#include "profiler/analysis/collectives/collectives.h"
#include "profiler/analysis/graph/host_time.h"

/// What waits for what, over all ranks. docs/critical-path.md has the method. All times are on
/// aligned clocks.
namespace weft::analysis {

using NodeId = std::uint32_t;
inline constexpr NodeId kNoNode = kNoIndex;

enum class EdgeKind : std::uint8_t {
  kThreadOrder,
  kForwardToBackward,  ///< Or back: the next launch is another thread's.
  kStreamOrder,
  kLaunch,
  kStreamWait,
  kChunk,  ///< A stream wait between a fused op's transfer and its GEMM.
  kHostSync,
  kResultWait,  ///< The host waits for communication that runs on the host.
  kQueueFull,   ///< A launch call blocks until the device has taken an earlier one.
  kCollective,
  kMessage,
};

/// For people: "stream wait".
const char* edge_text(EdgeKind kind);

struct Edge {
  NodeId from = 0;
  EdgeKind kind = EdgeKind::kThreadOrder;
  bool is_observed = false;  ///< Otherwise it is inferred.
  std::int64_t lag_ns = 0;   ///< After the end of `from`. Negative if the two overlapped.
};

enum class NodeKind : std::uint8_t {
  kHost,      ///< The host, from one launch or wait to the next.
  kHostWait,  ///< What is left of a wait once all that it waits for has ended.
  kWork,      ///< A kernel, a copy, or work on a thread that does not drive the rank.
  kArrival,  ///< A rank is ready for a collective. It has no length; the next node is its transfer.
  kJoin,     ///< All members have arrived.
};

/// It starts `delay_ns` after the last of its edges lets it.
struct Node {
  Interval time;
  /// What nothing explains. For a node without edges, its start.
  std::int64_t delay_ns = 0;
  EventId event = kNoEvent;  ///< For kHost, the index of the piece that it starts in.
  std::uint32_t rank = 0;    ///< An index into run.ranks. For kJoin, that of the last to arrive.
  NodeKind kind = NodeKind::kWork;
  Work work = Work::kNone;
};

/// A rank's nodes are consecutive: its work in launch order, then the host's in time order.
struct GraphRank {
  NodeId first_work = 0;
  NodeId first_host = 0;
  NodeId end = 0;
  std::vector<HostPiece> pieces;
  std::vector<bool> driving_threads;  ///< By track.
  /// By call: the node of its transfer, or of its last piece.
  std::vector<NodeId> call_nodes;
};

struct Graph {
  std::vector<Node> nodes;
  std::vector<GraphRank> ranks;
  /// Work that ends before the first step starts. It stays as traced: it waits for calls that were
  /// not captured, so a change to it would only disturb the steps.
  std::vector<NodeId> fixed;
  std::vector<NodeId> order;  ///< The others. Each comes after all that it waits for.
  std::vector<Edge> edges;    ///< By the node that they lead to.
  std::vector<std::uint32_t> first_edges;
  std::int64_t inferred_edges = 0;
  std::int64_t dropped_edges = 0;  ///< They closed a circle, as wrong clocks can make them.

  std::span<const Edge> edges_to(NodeId node) const {
    return std::span(edges).subspan(first_edges[node], first_edges[node + 1] - first_edges[node]);
  }
  /// The host node that holds a time, or the nearest. kNoNode if the rank has none.
  NodeId host_node_at(std::uint32_t rank, std::int64_t time_ns) const;

  /// Calls `visit(piece index, time)` for each part of a kHost node within `window`, in order.
  template <typename Visit>
  void visit_pieces(const Node& node, Interval window, const Visit& visit) const {
    const std::vector<HostPiece>& pieces = ranks[node.rank].pieces;
    window = node.time.clipped_to(window);
    for (std::size_t i = node.event; i < pieces.size() && pieces[i].start_ns < window.end_ns; ++i) {
      const std::int64_t end_ns = i + 1 < pieces.size() ? pieces[i + 1].start_ns : window.end_ns;
      const Interval part = Interval{pieces[i].start_ns, end_ns}.clipped_to(window);
      if (part.length_ns() > 0) visit(i, part);
    }
  }
};

Graph build_graph(const RankViews& ranks, const Steps& steps, const Collectives& collectives);

}  // namespace weft::analysis
