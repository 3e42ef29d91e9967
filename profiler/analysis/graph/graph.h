#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "profiler/analysis/collectives/collectives.h"
#include "profiler/analysis/graph/host_time.h"

/// What waits for what, over all ranks. graph.cpp has the method. Times are on aligned clocks.
namespace weft::analysis {

/// Each rank counts its own from 0.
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
  /// For kHost, the index of the piece that it starts in. For kJoin, that of the call.
  EventId event = kNoEvent;
  NodeKind kind = NodeKind::kWork;
  Work work = Work::kNone;
  bool is_main = false;  ///< It is work on the stream that computes most.
  /// It is work that ends before the first step starts. It stays as traced: it waits for calls that
  /// were not captured, so a change to it would only disturb the steps.
  bool is_fixed = false;
  StepIndex step = kNoStep;  ///< Of work.
};

/// When the last member of a collective arrives, and which that is.
struct Join {
  std::int64_t time_ns = kAllTime.start_ns;
  CallRef last{kNoIndex};  ///< kNoIndex if wrong clocks left it no member to wait for.
};

/// By index in Collectives::matched. Only those of several calls have a meaning.
using Joins = std::vector<Join>;

/// All that crosses ranks. Each rank's own graph is built from this and its events.
struct Graph {
  Joins joins;
  /// By rank and call: when its bytes can move, on the rank's own clock.
  std::vector<std::vector<Interval>> transfers;
  std::int64_t first_step_ns = kAllTime.start_ns;
};

/// Its nodes are the work in launch order, then the host's in time order, then the joins.
struct RankGraph {
  std::shared_ptr<const RankView> view;
  const RankSteps& steps;
  const RankCalls& calls;

  std::vector<Node> nodes{};
  NodeId first_host = 0;
  NodeId first_join = 0;
  std::vector<HostPiece> pieces{};
  std::vector<bool> driving_threads{};  ///< By track.
  /// By call: the node of its transfer, or of its last piece. The node before it is its arrival.
  std::vector<NodeId> call_nodes{};
  /// Each node comes after all that it waits for, and a join no sooner than it is needed.
  std::vector<NodeId> order{};
  std::vector<Edge> edges{};  ///< By the node that they lead to.
  std::vector<std::uint32_t> first_edges{};
  std::int64_t dropped_edges = 0;  ///< They closed a circle.

  std::uint32_t rank() const { return view->index; }
  std::span<const Edge> edges_to(NodeId node) const {
    return std::span(edges).subspan(first_edges[node], first_edges[node + 1] - first_edges[node]);
  }
  std::uint32_t collective_of(NodeId join) const {
    return calls.calls[nodes[join].event].collective;
  }
  /// The host node that holds a time, or the nearest. kNoNode if the rank has none.
  NodeId host_node_at(std::int64_t time_ns) const;

  /// Calls `visit(piece index, time)` for each part of a kHost node within `window`, in order.
  template <typename Visit>
  void visit_pieces(const Node& node, Interval window, const Visit& visit) const {
    window = node.time.clipped_to(window);
    for (std::size_t i = node.event; i < pieces.size() && pieces[i].start_ns < window.end_ns; ++i) {
      const std::int64_t end_ns = i + 1 < pieces.size() ? pieces[i + 1].start_ns : window.end_ns;
      const Interval part = Interval{pieces[i].start_ns, end_ns}.clipped_to(window);
      if (part.length_ns() > 0) visit(i, part);
    }
  }
};

Graph join_ranks(const Roles& roles, const Steps& steps, const Collectives& collectives);

/// The place in `call.events` of the one in which it meets its peers: the first that lasts until
/// they have all arrived. A call that ends before then, as a buffered send does, waits for none,
/// and its peers wait for its start.
std::size_t meeting_place(const Call& call, Interval transfer);

/// The steps and the collectives must outlive it.
std::shared_ptr<const RankGraph> build_rank_graph(std::shared_ptr<const RankView> view,
                                                  const RankSteps& steps,
                                                  const Collectives& collectives,
                                                  const Graph& graph);

}  // namespace weft::analysis
