// Changes to how collectives move their bytes. A transfer is taken as a latency, and its bytes at
// one rate. Where a change moves a transfer earlier, its node keeps what is left after its old
// start.

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/fused/cost_model.h"
#include "profiler/analysis/figures/overlap_cost.h"
#include "profiler/analysis/whatif/edits.h"

namespace weft::analysis {
namespace {

/// The size at which gloo's latency and its bytes take equally long: 0.25 ms, at 1 GB/s.
constexpr double kEvenBytesOnHost = 250e3;

/// The latency of each kind of call, from the trace.
class Latencies {
 public:
  explicit Latencies(const Analysis& analysis) {
    std::map<Key, std::map<std::int64_t, std::vector<double>>> times_ns;
    for (const Collective& one : analysis.collectives()->matched) {
      if (one.bytes)
        times_ns[{one.group, op_family(one.op)}][*one.bytes].push_back(
            static_cast<double>(one.transfer_ns));
    }
    on_device_ = std::ranges::any_of(analysis.ranks(), &RankView::on_device);
    usual_ns_ = 1e9 * (on_device_ ? cost::kNcclLinkOnOneHost : cost::host_link(1, false)).latency_s;
    even_bytes_ = on_device_
                      ? cost::kNcclLinkOnOneHost.latency_s * cost::kNcclLinkOnOneHost.bytes_per_s
                      : kEvenBytesOnHost;
    for (auto& [key, sizes] : times_ns) latencies_ns_[key] = fit(sizes);
  }

  bool is_assumed = false;  ///< For some kind of call.

  double of(const Call& call) const {
    const auto found = latencies_ns_.find({call.group, op_family(call.op)});
    return found == latencies_ns_.end() ? usual_ns_ : found->second;
  }

 private:
  using Key = std::pair<std::uint32_t, Op>;

  /// The quick calls show the rate, since a busy machine only ever adds time. The latency is what
  /// the smallest calls take beyond their bytes. Sizes that are too alike give no slope, and then
  /// small calls are split as on the usual link, and large ones get its latency.
  double fit(std::map<std::int64_t, std::vector<double>>& sizes) {
    constexpr std::size_t kQuickestOf = 10;
    constexpr double kLeastSizeRatio = 2;
    const auto quick_ns = [](std::vector<double>& times_ns) {
      std::ranges::sort(times_ns);
      return times_ns[times_ns.size() / kQuickestOf];
    };
    auto& [least, small_ns] = *sizes.begin();
    auto& [most, large_ns] = *sizes.rbegin();
    const auto small = static_cast<double>(least);
    const auto large = static_cast<double>(most);
    if (large == 0) return quick_ns(small_ns);
    const double mean_ns =
        std::reduce(small_ns.begin(), small_ns.end()) / static_cast<double>(small_ns.size());
    // What a busy host adds to each call, it adds whatever the size.
    const double call_ns = on_device_ ? quick_ns(small_ns) : mean_ns;
    if (large >= kLeastSizeRatio * small) {
      const double ns_per_byte = (quick_ns(large_ns) - quick_ns(small_ns)) / (large - small);
      return std::clamp(call_ns - small * ns_per_byte, 0.0, call_ns);
    }
    is_assumed = true;
    if (small > even_bytes_) return std::min(usual_ns_ + call_ns - quick_ns(small_ns), call_ns);
    return call_ns - quick_ns(small_ns) * small / (small + even_bytes_);
  }

  std::map<Key, double> latencies_ns_;
  bool on_device_ = false;
  double usual_ns_ = 0;
  double even_bytes_ = 0;
};

struct Bucket {
  const Call* call = nullptr;
  NodeId node = 0;
  double bytes = 0;
};

/// Each rank's gradient buckets of each step, in the order in which they were issued.
std::vector<std::vector<Bucket>> list_buckets(const Analysis& analysis) {
  std::vector<std::vector<Bucket>> lists;
  for (const RankView& view : analysis.ranks()) {
    const std::vector<Call>& calls = analysis.collectives()->ranks[view.index].calls;
    std::map<std::pair<StepIndex, std::uint32_t>, std::vector<Bucket>> steps;
    for (std::size_t i = 0; i < calls.size(); ++i) {
      if (!calls[i].is_gradient_bucket || !calls[i].bytes) continue;
      steps[{calls[i].step, calls[i].group}].push_back(
          {&calls[i], analysis.graph().ranks[view.index].call_nodes[i],
           static_cast<double>(*calls[i].bytes)});
    }
    for (auto& entry : steps) {
      std::ranges::sort(entry.second, {}, &Bucket::node);
      lists.push_back(std::move(entry.second));
    }
  }
  return lists;
}

/// After how many buckets their sizes repeat, with a forward pass between.
std::size_t buckets_per_pass(const Analysis& analysis, const std::vector<Bucket>& buckets) {
  const RankView& view = analysis.ranks()[analysis.graph().nodes[buckets[0].node].rank];
  const std::vector<HostPiece>& pieces = analysis.graph().ranks[view.index].pieces;
  const RankCalls& clock = analysis.collectives()->ranks[view.index];
  const auto piece_of = [&](const Bucket& bucket) {
    const std::int64_t ns = clock.aligned(view.time_of(bucket.call->launch)).start_ns;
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
std::int64_t issued_ns(const Graph& graph, NodeId transfer) {
  std::int64_t ns = kAllTime.start_ns;
  for (const Edge& edge : graph.edges_to(transfer - 1)) {
    if (edge.kind != EdgeKind::kStreamOrder) ns = std::max(ns, graph.nodes[edge.from].time.end_ns);
  }
  return ns == kAllTime.start_ns ? graph.nodes[transfer - 1].time.start_ns : ns;
}

/// When the backward pass began that fills a pass's first bucket.
std::int64_t backward_start_ns(const Analysis& analysis, const Bucket& first) {
  const Graph& graph = analysis.graph();
  const RankView& view = analysis.ranks()[graph.nodes[first.node].rank];
  const GraphRank& rank = graph.ranks[view.index];
  std::int64_t start_ns = issued_ns(graph, first.node);
  if (view.on_device()) {
    for (NodeId id = first.node - 1; id-- > rank.first_work;) {
      const EventId launch = view.launch_of(graph.nodes[id].event);
      if (launch == kNoEvent || view.events.track[launch] != view.events.track[first.call->launch])
        break;
      start_ns = graph.nodes[id].time.start_ns;
    }
    return start_ns;
  }
  auto piece =
      std::ranges::partition_point(rank.pieces, [&](auto& one) { return one.start_ns < start_ns; });
  for (; piece != rank.pieces.begin(); --piece) {
    if (piece[-1].event == kNoEvent) continue;
    if (!view.role_of(piece[-1].event).is(Tag::kBackward)) break;
    start_ns = piece[-1].start_ns;
  }
  return start_ns;
}

/// The gradients of a bucket are taken to come evenly, from when the one before it was full.
std::int64_t resize_pass(const Analysis& analysis, Scenario& scenario, std::span<const Bucket> pass,
                         double latency_ns, double wanted_bytes) {
  const Graph& graph = analysis.graph();
  const std::int64_t zero_ns = backward_start_ns(analysis, pass[0]);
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
void give_back_cores(const Analysis& analysis, Scenario& scenario,
                     const std::map<std::uint32_t, std::vector<Interval>>& calls_gone) {
  const OverlapCost cost =
      calls_gone.empty() ? OverlapCost{} : find_overlap_cost(analysis, kAllTime);
  if (!cost.estimate || cost.estimate->slowdown <= 1) return;
  for (const auto& [rank, times] : calls_gone) {
    const RankView& view = analysis.ranks()[rank];
    const IntervalSet gone(times);
    scale_host(scenario, rank, 1 / cost.estimate->slowdown, [&](const HostPiece& piece) {
      if (piece.kind != TimeKind::kCompute) return false;
      const Interval time = view.time_of(piece.event);
      return 2 * gone.covered_ns(time) >= time.length_ns();
    });
  }
}

}  // namespace

bool is_latency_assumed(const Analysis& analysis) { return Latencies(analysis).is_assumed; }

std::int64_t scale_bandwidth(const Analysis& analysis, Scenario& scenario, double factor) {
  const Latencies latencies(analysis);
  std::int64_t count = 0;
  for (const RankView& view : analysis.ranks()) {
    const std::vector<Call>& calls = analysis.collectives()->ranks[view.index].calls;
    const GraphRank& rank = analysis.graph().ranks[view.index];
    std::map<EventId, double> kept_ns;
    for (std::size_t i = 0; i < calls.size(); ++i)
      kept_ns[analysis.graph().nodes[rank.call_nodes[i]].event] = latencies.of(calls[i]);
    for (NodeId id = rank.first_work; id < rank.first_host; ++id) {
      const Node& node = analysis.graph().nodes[id];
      if (node.kind != NodeKind::kWork || node.work != Work::kCommunication) continue;
      const double latency_ns = std::min(kept_ns[node.event], scenario.durations_ns[id]);
      scenario.durations_ns[id] = latency_ns + (scenario.durations_ns[id] - latency_ns) / factor;
      ++count;
    }
  }
  return count;
}

std::int64_t resize_buckets(const Analysis& analysis, Scenario& scenario, double bytes) {
  const Latencies latencies(analysis);
  std::int64_t changed = 0;
  std::map<std::uint32_t, std::vector<Interval>> calls_gone;
  for (const std::vector<Bucket>& buckets : list_buckets(analysis)) {
    const std::size_t count = buckets_per_pass(analysis, buckets);
    for (std::size_t first = 0; first < buckets.size(); first += count) {
      changed += resize_pass(analysis, scenario, std::span(buckets).subspan(first, count),
                             latencies.of(*buckets[0].call), bytes);
    }
    for (const Bucket& bucket : buckets) {
      const std::uint32_t rank = analysis.graph().nodes[bucket.node].rank;
      if (!analysis.ranks()[rank].on_device() && scenario.durations_ns[bucket.node] == 0)
        calls_gone[rank].push_back(bucket.call->time);
    }
  }
  give_back_cores(analysis, scenario, calls_gone);
  return changed;
}

std::int64_t skip_repeated_buckets(const Analysis& analysis, Scenario& scenario) {
  std::int64_t skipped = 0;
  for (const std::vector<Bucket>& buckets : list_buckets(analysis)) {
    const std::uint32_t rank = analysis.graph().nodes[buckets[0].node].rank;
    const RankView& view = analysis.ranks()[rank];
    const std::size_t repeated = buckets.size() - buckets_per_pass(analysis, buckets);
    // Passes with an optimizer's step between them are steps of their own.
    const Interval between = analysis.collectives()->ranks[rank].aligned(
        {view.events.start_ns[buckets.front().call->launch],
         view.events.start_ns[buckets.back().call->launch]});
    if (repeated == 0) continue;
    const std::vector<HostPiece>& pieces = analysis.graph().ranks[rank].pieces;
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

std::int64_t prefetch_gathers(const Analysis& analysis, Scenario& scenario) {
  const Graph& graph = analysis.graph();
  std::int64_t count = 0;
  for (const RankView& view : analysis.ranks()) {
    const std::vector<Call>& calls = analysis.collectives()->ranks[view.index].calls;
    std::size_t before = calls.size();
    for (std::size_t i = 0; i < calls.size(); ++i) {
      if (calls[i].op != Op::kAllGather) continue;
      const std::size_t last = std::exchange(before, i);
      // A step's first gather needs the weights that the optimizer has just written.
      if (last == calls.size() || calls[last].step != calls[i].step) continue;
      const std::vector<NodeId>& nodes = graph.ranks[view.index].call_nodes;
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
  }
  return count;
}

}  // namespace weft::analysis
