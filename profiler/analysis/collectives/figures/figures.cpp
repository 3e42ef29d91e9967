// A call waits until the last rank starts its own, and the rest is its transfer. A rank is late for
// as long as at least one peer waits for it. A pipeline waits in sends and receives by design, so
// those make no rank late.

#include <algorithm>
#include <map>
#include <tuple>

#include "profiler/analysis/args.h"
#include "profiler/analysis/collectives/stages.h"

namespace weft::analysis {
namespace {

std::optional<int> size_of_group(const MatchState& state, CallRef ref) {
  const std::uint32_t group = state.call(ref).group;
  if (group != kNoIndex && state.groups[group].size) return state.groups[group].size;
  if (state.hint(ref).group_size) return state.hint(ref).group_size;
  return state.job_size(ref.rank_index) == 2 ? std::optional(2) : std::nullopt;
}

/// Even splits become none.
void settle_splits(std::vector<std::int64_t>& splits, std::optional<std::int64_t> elements) {
  const bool is_even = std::ranges::adjacent_find(splits, std::not_equal_to()) == splits.end();
  if (is_even || !elements || !calls::rows_to_elements(splits, *elements)) splits.clear();
}

void settle_elements(Call& call, std::optional<int> group_size) {
  if (call.op == Op::kRecv) {
    call.out_elems = std::max(call.in_elems, call.out_elems);
    call.in_elems = 0;
  } else if (call.op == Op::kSend) {
    call.out_elems = 0;
  } else if (call.out_elems) {
    return;
  } else if (traits(call.op).gathers) {
    call.out_elems = count_product(call.in_elems, group_size);
  } else if (traits(call.op).scatters) {
    if (group_size > 0) call.out_elems = *call.in_elems / *group_size;
  } else if (!traits(call.op).sizes_differ && call.op != Op::kUnknown) {
    call.out_elems = call.in_elems;
  }
}

/// Completes a call's sizes, now that its group's is known if it ever will be.
void settle_sizes(Call& call, const CallHints& hints, std::optional<int> group_size) {
  if (call.op == Op::kBarrier) {  // Whatever it sends is a dummy.
    call.dtype.clear();
    call.bytes = call.in_elems = call.out_elems = 0;
    return;
  }
  if (call.in_elems || call.out_elems) settle_elements(call, group_size);
  settle_splits(call.in_split_elems, call.in_elems);
  settle_splits(call.out_split_elems, call.out_elems);
  const auto counted = call.bytes_of_elements();
  if (counted && (call.out_elems || !traits(call.op).gathers)) call.bytes = counted;
  if (!call.bytes) call.bytes = count_product(hints.bytes_per_rank, group_size);
}

/// The op, size and group, from whichever call knows them.
void describe_collective(MatchState& state, Collective& collective) {
  const std::optional<int> size = size_of_group(state, collective.calls[0]);
  for (const CallRef ref : collective.calls) {
    Call& call = state.call(ref);
    settle_sizes(call, state.hint(ref), size);
    collective.bytes = std::max(collective.bytes, call.bytes);
    collective.group = call.group;
  }
  const CallRef clearest = std::ranges::min(collective.calls, {}, [&](CallRef ref) {
    return std::pair(state.hint(ref).is_vague, state.call(ref).launch == kNoEvent);
  });
  collective.op = state.call(clearest).op;
  const auto count = std::ssize(collective.calls);
  if (count > 1 && collective.op == Op::kRecv) collective.op = Op::kSend;
  collective.is_point_to_point = traits(collective.op).is_message;
  collective.is_complete = collective.is_point_to_point ? count > 1 : size && count >= *size;
}

void split_wait_from_transfer(MatchState& state, Collective& collective) {
  std::optional<Interval> time;
  for (const CallRef ref : collective.calls) extend(time, state.aligned_time(ref));
  collective.time = *time;
  const CallRef last = std::ranges::max(
      collective.calls, {}, [&](CallRef ref) { return state.aligned_time(ref).start_ns; });
  const std::int64_t last_start_ns = state.aligned_time(last).start_ns;
  std::int64_t transfer_ns = 0;
  for (const CallRef ref : collective.calls) {
    Call& call = state.call(ref);
    if (collective.calls.size() > 1) {
      const Interval before = {kAllTime.start_ns, last_start_ns - state.offset_ns(ref)};
      call.wait_ns = call.events.size() == 1 ? call.time.clipped_to(before).length_ns()
                                             : busy_time(call).covered_ns(before);
    }
    transfer_ns += call.busy_ns - call.wait_ns.value_or(0);
  }
  collective.transfer_ns = transfer_ns / std::ssize(collective.calls);
  if (collective.calls.size() == 1) return;
  collective.last_rank_index = last.rank_index;
  collective.late_ns = last_start_ns - collective.time.start_ns;
}

void measure_bandwidth(const MatchState& state, Collective& collective) {
  if (collective.bytes.value_or(0) == 0 || collective.transfer_ns == 0) return;
  collective.algbw_gbps =
      static_cast<double>(*collective.bytes) / static_cast<double>(collective.transfer_ns);
  if (const auto factor = bus_factor(collective.op, size_of_group(state, collective.calls[0]))) {
    collective.busbw_gbps = *collective.algbw_gbps * *factor;
  }
}

void add_up(const Collectives& collectives, CollectiveTotal& total) {
  std::map<std::string_view, std::int64_t> issuers;
  std::int64_t transfer_ns = 0;
  double bus_bytes = 0;
  for (const std::uint32_t index : total.collectives) {
    const Collective& collective = collectives.matched[index];
    std::int64_t busy_ns = 0;
    std::int64_t exposed_ns = 0;
    std::int64_t wait_ns = 0;
    for (const CallRef ref : collective.calls) {
      const Call& call = collectives.call(ref);
      busy_ns += call.busy_ns;
      exposed_ns += call.own_exposed_ns;
      wait_ns += call.wait_ns.value_or(0);
      if (!call.issuer.empty()) issuers[call.issuer] += call.exposed_ns;
    }
    const auto count = std::ssize(collective.calls);
    total.busy_ns += busy_ns / count;
    total.exposed_ns += exposed_ns / count;
    if (count > 1) total.wait_ns = total.wait_ns.value_or(0) + wait_ns / count;
    transfer_ns += collective.transfer_ns;
    bus_bytes += collective.busbw_gbps.value_or(0) * static_cast<double>(collective.transfer_ns);
  }
  const auto most_exposed =
      std::ranges::max_element(issuers, {}, [](auto& one) { return one.second; });
  if (most_exposed != issuers.end()) total.issuer = most_exposed->first;
  if (total.bytes.value_or(0) == 0 || transfer_ns == 0) return;
  total.algbw_gbps = static_cast<double>(*total.bytes) *
                     static_cast<double>(total.collectives.size()) /
                     static_cast<double>(transfer_ns);
  if (bus_bytes > 0) total.busbw_gbps = bus_bytes / static_cast<double>(transfer_ns);
}

}  // namespace

void measure_collectives(MatchState& state) {
  for (Collective& collective : state.matched) {
    describe_collective(state, collective);
    split_wait_from_transfer(state, collective);
    measure_bandwidth(state, collective);
  }
  std::ranges::stable_sort(state.matched, {}, [](auto& one) { return one.time.start_ns; });
}

void total_collectives(MatchState& state) {
  for (RankCalls& rank : state.ranks) {
    for (Call& call : rank.calls) call.collective = kNoIndex;
  }
  state.compared_ns = state.wait_ns = state.bubble_ns = 0;
  std::map<std::tuple<std::optional<std::int64_t>, std::uint32_t, Op>, std::size_t> places;
  std::vector<CollectiveTotal> totals;
  for (std::uint32_t index = 0; index < state.matched.size(); ++index) {
    const Collective& one = state.matched[index];
    const auto [place, is_new] = places.try_emplace({one.bytes, one.group, one.op}, totals.size());
    if (is_new) totals.push_back({.op = one.op, .bytes = one.bytes, .group = one.group});
    totals[place->second].collectives.push_back(index);
    for (const CallRef ref : one.calls) {
      Call& call = state.call(ref);
      call.collective = index;
      if (!call.wait_ns) continue;
      state.compared_ns += call.busy_ns;
      (one.is_point_to_point ? state.bubble_ns : state.wait_ns) += *call.wait_ns;
    }
  }
  for (CollectiveTotal& total : totals) add_up(state, total);
  std::ranges::stable_sort(totals, std::greater(), &CollectiveTotal::exposed_ns);
  state.totals = std::move(totals);
}

}  // namespace weft::analysis
