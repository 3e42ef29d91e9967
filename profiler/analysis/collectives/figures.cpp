#include <algorithm>
#include <map>
#include <tuple>

#include "profiler/analysis/collectives/survey.h"
#include "storage/model/ops.h"

namespace weft::analysis {
namespace {

std::optional<int> size_of_group(const Survey& survey, CallRef ref) {
  const std::uint32_t group = survey.result.call(ref).group;
  if (group != kNoIndex && survey.result.groups[group].size)
    return survey.result.groups[group].size;
  if (survey.hint(ref).group_size) return survey.hint(ref).group_size;
  return survey.job_size(ref.rank_index) == 2 ? std::optional(2) : std::nullopt;
}

/// The op, size and group, from whichever call knows them.
void describe_collective(Survey& survey, Collective& collective) {
  const std::optional<int> size = size_of_group(survey, collective.calls[0]);
  for (const CallRef ref : collective.calls) {
    Call& call = survey.call(ref);
    settle_sizes(call, survey.hint(ref), size);
    collective.bytes = std::max(collective.bytes, call.bytes);
    collective.group = call.group;
  }
  const CallRef clearest = *std::min_element(
      collective.calls.begin(), collective.calls.end(), [&](CallRef a, CallRef b) {
        return std::pair(survey.hint(a).is_vague, survey.call(a).launch == kNoEvent) <
               std::pair(survey.hint(b).is_vague, survey.call(b).launch == kNoEvent);
      });
  collective.op = survey.call(clearest).op;
  const auto count = std::ssize(collective.calls);
  if (count > 1 && collective.op == Op::kRecv) collective.op = Op::kSend;
  collective.is_point_to_point = traits(collective.op).is_message;
  collective.is_complete = collective.is_point_to_point ? count > 1 : size && count >= *size;
}

void split_wait_from_transfer(Survey& survey, Collective& collective) {
  CallRef last = collective.calls[0];
  collective.time = survey.aligned_time(last);
  for (const CallRef ref : collective.calls) {
    const Interval time = survey.aligned_time(ref);
    if (time.start_ns > survey.aligned_time(last).start_ns) last = ref;
    collective.time = {std::min(collective.time.start_ns, time.start_ns),
                       std::max(collective.time.end_ns, time.end_ns)};
  }
  const std::int64_t last_start_ns = survey.aligned_time(last).start_ns;
  std::int64_t transfer_ns = 0;
  for (const CallRef ref : collective.calls) {
    Call& call = survey.call(ref);
    if (collective.calls.size() > 1) {
      const Interval before = {kAllTime.start_ns, last_start_ns - survey.offset_ns(ref)};
      call.wait_ns =
          call.events.size() == 1
              ? call.time.clipped_to(before).length_ns()
              : busy_time(survey.run.ranks[ref.rank_index].events, call).covered_ns(before);
    }
    transfer_ns += call.busy_ns - call.wait_ns.value_or(0);
  }
  collective.transfer_ns = transfer_ns / std::ssize(collective.calls);
  if (collective.calls.size() == 1) return;
  collective.last_rank_index = last.rank_index;
  collective.late_ns = last_start_ns - collective.time.start_ns;
}

void measure_bandwidth(const Survey& survey, Collective& collective) {
  if (collective.bytes.value_or(0) == 0 || collective.transfer_ns == 0) return;
  collective.algbw_gbps =
      static_cast<double>(*collective.bytes) / static_cast<double>(collective.transfer_ns);
  if (const auto factor = bus_factor(collective.op, size_of_group(survey, collective.calls[0]))) {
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
  const auto most_exposed = std::max_element(issuers.begin(), issuers.end(),
                                             [](auto& a, auto& b) { return a.second < b.second; });
  if (most_exposed != issuers.end()) total.issuer = most_exposed->first;
  if (total.bytes.value_or(0) == 0 || transfer_ns == 0) return;
  total.algbw_gbps = static_cast<double>(*total.bytes) *
                     static_cast<double>(total.collectives.size()) /
                     static_cast<double>(transfer_ns);
  if (bus_bytes > 0) total.busbw_gbps = bus_bytes / static_cast<double>(transfer_ns);
}

}  // namespace

void measure_collectives(Survey& survey) {
  std::vector<Collective>& matched = survey.result.matched;
  for (Collective& collective : matched) {
    describe_collective(survey, collective);
    split_wait_from_transfer(survey, collective);
    measure_bandwidth(survey, collective);
  }
  std::stable_sort(matched.begin(), matched.end(), [](const Collective& a, const Collective& b) {
    return a.time.start_ns < b.time.start_ns;
  });
  index_collectives(survey.result);
}

void index_collectives(Collectives& all) {
  for (RankCalls& rank : all.ranks) {
    for (Call& call : rank.calls) call.collective = kNoIndex;
  }
  all.compared_ns = all.wait_ns = all.bubble_ns = 0;
  for (std::uint32_t index = 0; index < all.matched.size(); ++index) {
    for (const CallRef ref : all.matched[index].calls) {
      Call& call = all.ranks[ref.rank_index].calls[ref.call];
      call.collective = index;
      if (!call.wait_ns) continue;
      all.compared_ns += call.busy_ns;
      (all.matched[index].is_point_to_point ? all.bubble_ns : all.wait_ns) += *call.wait_ns;
    }
  }
}

std::vector<CollectiveTotal> total_collectives(const Collectives& collectives) {
  using Kind = std::tuple<std::optional<std::int64_t>, std::uint32_t, Op>;
  std::map<Kind, std::size_t> places;
  std::vector<CollectiveTotal> totals;
  for (std::uint32_t index = 0; index < collectives.matched.size(); ++index) {
    const Collective& one = collectives.matched[index];
    const auto [place, is_new] = places.try_emplace({one.bytes, one.group, one.op}, totals.size());
    if (is_new) totals.push_back({.op = one.op, .bytes = one.bytes, .group = one.group});
    totals[place->second].collectives.push_back(index);
  }
  for (CollectiveTotal& total : totals) add_up(collectives, total);
  std::stable_sort(totals.begin(), totals.end(),
                   [](const auto& a, const auto& b) { return a.exposed_ns > b.exposed_ns; });
  return totals;
}

}  // namespace weft::analysis
