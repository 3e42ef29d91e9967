// Changes to how collectives move their bytes. A transfer is taken as a latency, and its bytes at
// one rate. Where a change moves a transfer earlier, its node keeps what is left after its old
// start.

#include <algorithm>
#include <cmath>
#include <map>

#include "profiler/analysis/whatif/edits.h"

namespace weft::analysis {
namespace {

struct Bucket {
  const Call* call = nullptr;
  NodeId node = 0;
  double bytes = 0;
};

/// A rank's gradient buckets of each step, in the order in which they were issued.
std::vector<std::vector<Bucket>> list_buckets(const RankGraph& graph) {
  const std::vector<Call>& calls = graph.calls.calls;
  std::map<std::pair<StepIndex, std::uint32_t>, std::vector<Bucket>> steps;
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (!calls[i].is_gradient_bucket || !calls[i].bytes) continue;
    steps[{calls[i].step, calls[i].group}].push_back(
        {&calls[i], graph.call_nodes[i], static_cast<double>(*calls[i].bytes)});
  }
  std::vector<std::vector<Bucket>> lists;
  for (auto& entry : steps) {
    std::ranges::sort(entry.second, {}, &Bucket::node);
    lists.push_back(std::move(entry.second));
  }
  return lists;
}

/// After how many buckets their sizes repeat, with a forward pass between.
std::size_t buckets_per_pass(const RankGraph& graph, const std::vector<Bucket>& buckets) {
  const RankView& view = *graph.view;
  const std::vector<HostPiece>& pieces = graph.pieces;
  const auto piece_of = [&](const Bucket& bucket) {
    const std::int64_t ns = graph.calls.aligned(view.time_of(bucket.call->launch)).start_ns;
    return std::ranges::partition_point(pieces, [&](auto& piece) { return piece.start_ns < ns; });
  };
  for (std::size_t count = 1; count < buckets.size(); ++count) {
    const bool runs_forward = std::any_of(
        piece_of(buckets[count - 1]),
        std::max(piece_of(buckets[count - 1]), piece_of(buckets[count])), [&](auto& piece) {
          return piece.activity != kNoEvent && view.role_of(piece.activity).is(Tag::kDdpForward);
        });
    if (runs_forward) return buckets.size() % count == 0 ? count : buckets.size();
  }
  return buckets.size();
}

/// When the node could have started, if its stream had been free.
std::int64_t issued_ns(const RankGraph& graph, NodeId transfer) {
  std::int64_t ns = kAllTime.start_ns;
  for (const Edge& edge : graph.edges_to(transfer - 1)) {
    if (edge.kind != EdgeKind::kStreamOrder) ns = std::max(ns, graph.nodes[edge.from].time.end_ns);
  }
  return ns == kAllTime.start_ns ? graph.nodes[transfer - 1].time.start_ns : ns;
}

/// When the backward pass began that fills a pass's first bucket.
std::int64_t backward_start_ns(const RankGraph& graph, const Bucket& first) {
  const RankView& view = *graph.view;
  std::int64_t start_ns = issued_ns(graph, first.node);
  if (view.on_device()) {
    for (NodeId id = first.node - 1; id-- > 0;) {
      const EventId launch = view.launch_of(graph.nodes[id].event);
      if (launch == kNoEvent || view.events.track[launch] != view.events.track[first.call->launch])
        break;
      start_ns = graph.nodes[id].time.start_ns;
    }
    return start_ns;
  }
  auto piece = std::ranges::partition_point(graph.pieces,
                                            [&](auto& one) { return one.start_ns < start_ns; });
  for (; piece != graph.pieces.begin(); --piece) {
    if (piece[-1].event == kNoEvent) continue;
    if (!view.role_of(piece[-1].event).is(Tag::kBackward)) break;
    start_ns = piece[-1].start_ns;
  }
  return start_ns;
}

/// The gradients of a bucket are taken to come evenly, from when the one before it was full.
std::int64_t resize_pass(RankScenario& scenario, std::span<const Bucket> pass, double latency_ns,
                         double wanted_bytes) {
  const RankGraph& graph = scenario.graph();
  const std::int64_t zero_ns = backward_start_ns(graph, pass[0]);
  std::int64_t changed = 0;
  double filled_ns = 0;  // These two count from the backward pass's start.
  double free_ns = 0;
  double held_bytes = 0;
  double held_ns = 0;
  for (const Bucket& bucket : pass) {
    double& duration_ns = scenario.durations_ns[bucket.node];
    const auto ready_ns = static_cast<double>(issued_ns(graph, bucket.node) - zero_ns);
    const bool is_merged = held_bytes > 0;
    held_bytes += bucket.bytes;
    held_ns += duration_ns - latency_ns;
    // A bucket is sent once it has reached the size, or is nearer to it than one more would be.
    if (&bucket != &pass.back() && held_bytes + (&bucket)[1].bytes / 2 <= wanted_bytes) {
      duration_ns = 0;
      ++changed;
      continue;
    }
    const double parts = is_merged ? 1 : std::max(1.0, std::round(bucket.bytes / wanted_bytes));
    const double part_ns = latency_ns + std::max(std::exchange(held_ns, 0), 0.0) / parts;
    const double first_ns = filled_ns + (ready_ns - filled_ns) / parts;
    const double start_ns = std::max(ready_ns, free_ns);
    if (is_merged || parts > 1) {
      duration_ns =
          std::max(ready_ns + part_ns, std::max(first_ns, free_ns) + parts * part_ns) - start_ns;
      ++changed;
    }
    free_ns = start_ns + duration_ns;
    filled_ns = ready_ns;
    held_bytes = 0;
  }
  return changed;
}

/// On a CPU, a transfer's thread takes the core from compute. So what ran beside a call that is no
/// longer made runs as fast as its like did alone.
void give_back_cores(RankScenario& scenario, const IntervalSet& gone, double slowdown) {
  scale_host(scenario, 1 / slowdown, [&](const HostPiece& piece) {
    if (piece.kind != TimeKind::kCompute) return false;
    const Interval time = scenario.view().time_of(piece.event);
    return 2 * gone.covered_ns(time) >= time.length_ns();
  });
}

}  // namespace

Edit scale_bandwidth(const Latencies& latencies, double factor) {
  return {[latencies, factor](RankScenario& scenario) {
    const RankGraph& graph = scenario.graph();
    const std::vector<Call>& calls = graph.calls.calls;
    std::map<EventId, double> kept_ns;
    for (std::size_t i = 0; i < calls.size(); ++i)
      kept_ns[graph.nodes[graph.call_nodes[i]].event] = latencies.of(calls[i]);
    std::int64_t count = 0;
    for (NodeId id = 0; id < graph.first_host; ++id) {
      const Node& node = graph.nodes[id];
      if (node.kind != NodeKind::kWork || node.work != Work::kCommunication) continue;
      const double latency_ns = std::min(kept_ns[node.event], scenario.durations_ns[id]);
      scenario.durations_ns[id] = latency_ns + (scenario.durations_ns[id] - latency_ns) / factor;
      ++count;
    }
    return count;
  }};
}

Edit resize_buckets(const Latencies& latencies, const OverlapCost& overlap, double bytes) {
  const double slowdown = overlap.estimate ? overlap.estimate->slowdown : 1;
  return {[latencies, slowdown, bytes](RankScenario& scenario) {
    std::int64_t changed = 0;
    std::vector<Interval> calls_gone;
    for (const std::vector<Bucket>& buckets : list_buckets(scenario.graph())) {
      const std::size_t count = buckets_per_pass(scenario.graph(), buckets);
      for (std::size_t first = 0; first < buckets.size(); first += count) {
        changed += resize_pass(scenario, std::span(buckets).subspan(first, count),
                               latencies.of(*buckets[0].call), bytes);
      }
      for (const Bucket& bucket : buckets) {
        if (scenario.durations_ns[bucket.node] == 0) calls_gone.push_back(bucket.call->time);
      }
    }
    if (!scenario.view().on_device() && slowdown > 1 && !calls_gone.empty())
      give_back_cores(scenario, IntervalSet(std::move(calls_gone)), slowdown);
    return changed;
  }};
}

std::int64_t skip_repeated_buckets(RankScenario& scenario) {
  const RankGraph& graph = scenario.graph();
  const RankView& view = *graph.view;
  std::int64_t skipped = 0;
  for (const std::vector<Bucket>& buckets : list_buckets(graph)) {
    const std::size_t repeated = buckets.size() - buckets_per_pass(graph, buckets);
    // Passes with an optimizer's step between them are steps of their own.
    const Interval between =
        graph.calls.aligned({view.events.start_ns[buckets.front().call->launch],
                             view.events.start_ns[buckets.back().call->launch]});
    if (repeated == 0) continue;
    const std::vector<HostPiece>& pieces = graph.pieces;
    auto piece = std::ranges::partition_point(
        pieces, [&](auto& one) { return one.start_ns < between.start_ns; });
    while (
        piece != pieces.end() && piece->start_ns < between.end_ns &&
        (piece->activity == kNoEvent || !view.role_of(piece->activity).is(Tag::kOptimizerStep))) {
      ++piece;
    }
    if (piece != pieces.end() && piece->start_ns < between.end_ns) continue;
    for (std::size_t i = 0; i < repeated; ++i) scenario.durations_ns[buckets[i].node] = 0;
    skipped += static_cast<std::int64_t>(repeated);
  }
  return skipped;
}

std::int64_t prefetch_gathers(RankScenario& scenario) {
  const RankGraph& graph = scenario.graph();
  const std::vector<Call>& calls = graph.calls.calls;
  std::int64_t count = 0;
  std::size_t before = calls.size();
  for (std::size_t i = 0; i < calls.size(); ++i) {
    if (calls[i].op != Op::kAllGather) continue;
    const std::size_t last = std::exchange(before, i);
    // A step's first gather needs the weights that the optimizer has just written.
    if (last == calls.size() || calls[last].step != calls[i].step) continue;
    const std::vector<NodeId>& nodes = graph.call_nodes;
    const auto room_ns =
        static_cast<double>(issued_ns(graph, nodes[i]) - graph.nodes[nodes[last]].time.end_ns);
    if (room_ns <= 0) continue;
    scenario.durations_ns[nodes[i]] = std::max(scenario.durations_ns[nodes[i]] - room_ns, 0.0);
    ++count;
    const std::span<const Edge> edges = graph.edges_to(nodes[i] - 1);
    for (const Edge& edge : edges) {
      if (edge.kind == EdgeKind::kStreamOrder && edges.size() > 1 && edge.from != nodes[last] &&
          graph.nodes[edge.from].work == Work::kCommunication) {
        scenario.cut(edge);
      }
    }
  }
  return count;
}

}  // namespace weft::analysis
