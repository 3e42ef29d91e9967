#pragma once

#include <vector>

#include "profiler/analysis/graph/graph.h"

/// A rank's graph while it is built, on its own clock.
namespace weft::analysis {

/// How soon one thing must follow another to count as released by it. A stream wait ends within
/// microseconds; a thread must be woken and get a core.
inline constexpr std::int64_t kDeviceReactionNs = 20'000;
inline constexpr std::int64_t kHostReactionNs = 500'000;

/// A kernel, a copy or communication, or other work on a thread that does not drive the rank.
struct Task {
  EventId event = 0;
  Interval time;
  EventId launch = kNoEvent;
  std::int64_t launched_ns = 0;   ///< When it could first have started, as far as the host goes.
  std::uint32_t call = kNoIndex;  ///< In the rank's calls.
  NodeId first = 0;               ///< Edges lead to this node,
  NodeId last = 0;                ///< and leave this one.
  bool is_communication = false;
  bool on_host = false;
  bool has_launch_edge = true;  ///< False for work that was queued before the capture began.
};

/// The host stands still for `time`, until a task has ended.
struct HostWait {
  Interval time;
  EventId event = kNoEvent;  ///< The call that waits, if one is recorded.
  std::uint32_t task = kNoIndex;
  EdgeKind kind = EdgeKind::kHostSync;
  bool is_observed = false;
};

struct Draft {
  const RankView& view;
  const RankSteps& steps;
  const std::vector<Call>& calls;
  RankGraph& rank;

  std::vector<Task> tasks{};                          ///< In launch order.
  std::vector<std::vector<std::uint32_t>> streams{};  ///< By track: its tasks, by start.
  std::vector<std::uint32_t> by_end{};                ///< All tasks.
  std::vector<Node> nodes{};
  std::vector<std::pair<NodeId, Edge>> edges{};  ///< Each with the node that it leads to.
  /// What a launch and the step from one kernel to the next usually take on this rank.
  std::int64_t launch_lag_ns = 0;
  std::int64_t stream_lag_ns = 0;

  /// The task that ends last within `time`, both ends included, or kNoIndex.
  std::uint32_t last_to_end(Interval time) const;
  /// The starts of the optimizer's steps and of the steps: by then, all results have been used.
  std::vector<std::int64_t> deadlines_ns() const;
};

/// In any order. It may move the `launched_ns` of a copy whose launch waits for it.
std::vector<HostWait> find_host_waits(Draft& graph);

/// Adds the edges between streams, recorded or inferred.
void add_stream_waits(Draft& graph);

/// Fills in the rest of `graph`. `transfers` bounds when the bytes of each of its calls can move.
void fill_draft(Draft& graph, const std::vector<Interval>& transfers);

}  // namespace weft::analysis
