// Nodes are kernels, copies, communication, and the host's time from one launch or wait to the
// next. The threads that make most launches count as one, since PyTorch's forward thread stands
// still during the backward pass. On a CPU, the thread with the steps is the host, and the others
// are like streams. Edges are thread and stream order, launches, matched calls, stream waits
// (stream_waits.cpp) and the host's waits (host_waits.cpp). A call whose peers were not captured
// transfers for as long as its like do, and the rest of it is unknown. Edges that wrong clocks make
// a circle are dropped, and counted.

#include "profiler/analysis/graph/graph.h"

#include <algorithm>
#include <array>
#include <map>

namespace weft::analysis {
namespace {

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
Interval transfer_bounds(const Roles& roles, const Collectives& all, const UsualTransfers& usual,
                         const RankCalls& own, const Call& call) {
  const Collective& collective = all.matched[call.collective];
  if (collective.calls.size() < 2) {
    // Its peers' calls were not captured. Beyond what its like take, it waited for them.
    const auto like = usual.find({call.group, call.op, call.bytes});
    if (like == usual.end() || call.events.size() > 1) return kAllTime;
    return {call.time.end_ns - like->second, kAllTime.end_ns};
  }
  const std::int64_t offset_ns = own.offset_at(call.time.end_ns);
  if (!collective.is_point_to_point ||
      !roles[all.call(collective.calls[0]).label].is(Tag::kPostedMessage)) {
    return {collective.time.start_ns + collective.late_ns - offset_ns, kAllTime.end_ns};
  }
  // Its range stays open until its caller waits, so the earlier of the two ends is the truer.
  Interval bounds = kAllTime;
  for (const CallRef ref : collective.calls) {
    const Call& half = all.call(ref);
    const std::int64_t start_ns = half.posted_ns.value_or(half.time.start_ns);
    const Interval time =
        all.ranks[ref.rank_index].aligned({start_ns, half.time.end_ns}).moved_by(-offset_ns);
    bounds = {std::max(bounds.start_ns, time.start_ns), std::min(bounds.end_ns, time.end_ns)};
  }
  return bounds.length_ns() >= 0 ? bounds : Interval{bounds.start_ns, kAllTime.end_ns};
}

Join join_of(const Collectives& all, const Graph& graph, const Collective& collective) {
  Join join;
  for (const CallRef ref : collective.calls) {
    const Call& call = all.call(ref);
    const std::size_t place = meeting_place(call, graph.transfers[ref.rank_index][ref.call]);
    std::int64_t arrival_ns = call.posted_ns.value_or(call.event_times()[place].start_ns);
    arrival_ns += all.ranks[ref.rank_index].offset_at(arrival_ns);
    if (arrival_ns > join.time_ns) join = {arrival_ns, ref};
  }
  return join;
}

}  // namespace

const char* edge_text(EdgeKind kind) {
  constexpr std::array kTexts = {"thread order", "forward to backward", "stream order",
                                 "launch",       "stream wait",         "chunk to GEMM",
                                 "host sync",    "wait for a result",   "full launch queue",
                                 "collective",   "send to receive"};
  return kTexts.at(static_cast<std::size_t>(kind));
}

std::size_t meeting_place(const Call& call, Interval transfer) {
  const std::span times = call.event_times();
  const auto found =
      std::ranges::find_if(times, [&](Interval time) { return time.end_ns >= transfer.start_ns; });
  return found == times.end() ? 0 : found - times.begin();
}

Graph join_ranks(const Roles& roles, const Steps& steps, const Collectives& collectives) {
  const UsualTransfers usual = find_usual_transfers(collectives);
  Graph graph;
  std::optional<Interval> first_steps;
  for (const RankCalls& rank : collectives.ranks) {
    const std::vector<Step>& own = steps.ranks[graph.transfers.size()].steps;
    if (!own.empty()) extend(first_steps, rank.aligned(own[0].time));
    std::vector<Interval>& transfers = graph.transfers.emplace_back();
    for (const Call& call : rank.calls)
      transfers.push_back(transfer_bounds(roles, collectives, usual, rank, call));
  }
  if (first_steps) graph.first_step_ns = first_steps->start_ns;
  for (const Collective& collective : collectives.matched)
    graph.joins.push_back(join_of(collectives, graph, collective));
  return graph;
}

}  // namespace weft::analysis
