#include <fmt/format.h>
#include <fmt/ranges.h>

#include "profiler/tables/report.h"
#include "storage/model/text.h"

namespace weft::tables {
namespace {

using enum Unit;
using analysis::Call;
using analysis::CallRef;
using analysis::Collective;
using analysis::CollectiveTotal;
using analysis::kNoIndex;

constexpr Places kNotViewer = kEverywhere & ~kViewer;
constexpr std::size_t kGroupNameWidth = 10;  // PyTorch may name a group by a hash of 40 digits.

/// What a call, a collective and a total all have.
template <typename Row>
void add_op(Results results, const Rows<const Row&>& rows, const char* group_key, Places places) {
  const auto groups = rows.part([=](const Row& row) {
    return row.group == kNoIndex ? nullptr : &results.collectives.groups[row.group];
  });
  rows.add({"op", kWord, "The operation", places}, [](auto& row) { return op_name(row.op); });
  rows.add({"bytes", kBytes, "The larger of its input and output", places, "size"}, &Row::bytes);
  groups.add({group_key, kWord, "The name of its process group", places & kNotViewer, "group"},
             [](auto* group) { return group ? unless_empty(group->name) : std::nullopt; });
  groups.spell([](auto* group) {
    if (!group) return spell(kWord, {});
    const std::string size = group->size ? fmt::format(" ({})", *group->size) : "";
    return model::shortened(group->name, kGroupNameWidth) + size;
  });
  groups.add({"group_description", kWord, "The framework's label for that group",
              places & (kPage | kListing), "label"},
             [](auto* group) { return group ? unless_empty(group->description) : std::nullopt; });
}

template <typename Row>
void add_bandwidths(const Rows<const Row&>& rows) {
  rows.add({"algbw_gbps", kGbps, "Its size over its transfer time", kNotViewer}, &Row::algbw_gbps);
  rows.add({"busbw_gbps", kGbps, "Bus bandwidth, as nccl-tests defines it"}, &Row::busbw_gbps);
}

template <typename Row>
void add_issuer(const Rows<const Row&>& rows) {
  rows.add({"issuer", kName, "The operator, module or range around its launch", kEverywhere,
            "called from"},
           [](const Row& row) { return unless_empty(row.issuer); });
}

void add_step(Results results, const Rows<const CallRef&>& calls, Places places) {
  calls.add({"step", kId, "The step that launched it, if any", places}, [=](CallRef ref) {
    const analysis::StepIndex step = results.collectives.call(ref).step;
    const std::vector<analysis::Step>& steps = results.analysis.steps().ranks[ref.rank_index].steps;
    return step == analysis::kNoStep ? std::nullopt : std::optional(steps[step].number);
  });
}

/// Unknown if that of any call is.
template <typename Figure>
auto mean_over_calls(Results results, Figure Call::*figure) {
  return [=](const Collective& collective) -> std::optional<double> {
    double sum = 0;
    for (const CallRef ref : collective.calls) {
      const std::optional<std::int64_t> ns = results.collectives.call(ref).*figure;
      if (!ns) return std::nullopt;
      sum += static_cast<double>(*ns);
    }
    return sum / static_cast<double>(collective.calls.size());
  };
}

}  // namespace

Table collective_totals_table(Results results) {
  Table table;
  const auto totals = rows_of(table, results.collectives.totals);
  add_op(results, totals, "group", kEverywhere);
  totals.add({"calls", kCount, "How many collectives"},
             [](auto& total) { return total.collectives.size(); });
  totals.add({"total_ns", kNs, "Their time on the mean rank", kData | kPage},
             &CollectiveTotal::busy_ns);
  totals.add({"exposed_ns", kNs, "The part with no compute beside it"},
             &CollectiveTotal::exposed_ns);
  totals.add({"wait_ns", kNs, "The part spent waiting for peers"}, &CollectiveTotal::wait_ns);
  add_bandwidths(totals);
  add_issuer(totals);
  return table;
}

Table collectives_table(Results results) {
  constexpr Places kMeans = kViewer | kListing;  // JSON has each call's own.
  Table table;
  const auto all = rows_of(table, results.collectives.matched);
  const auto first = all.part([](auto& one) -> auto& { return one.calls.front(); });
  const auto first_call =
      first.part([=](CallRef ref) -> auto& { return results.collectives.call(ref); });
  const auto if_matched = [](auto figure) {
    return [=](const Collective& one) {
      return known_if(one.last_rank_index.has_value(), one.*figure);
    };
  };
  row_numbers(table).add({"collective_id", kId, "Its place in time order", kFlat}, std::identity());
  add_step(results, first, kData);
  all.add({"start_ns", kMomentNs, "When the first rank started it"},
          [=](auto& one) { return one.time.start_ns - results.report.origin_ns; });
  add_op(results, all, "group", kEverywhere);
  first_call.add({"dtype", kWord, "The type of its elements", kData},
                 [](auto& call) { return unless_empty(call.dtype); });
  all.add({"rank_count", kCount, "How many calls were matched", kEverywhere, "ranks"},
          [](auto& one) { return one.calls.size(); });
  all.add({"complete", kFlag, "Every member's call is there", kData}, &Collective::is_complete);
  all.add({"duration_ns", kNs, "The mean call's time", kMeans, "time"},
          mean_over_calls(results, &Call::busy_ns));
  all.add({"exposed_ns", kNs, "The part with no compute beside it", kMeans},
          mean_over_calls(results, &Call::exposed_ns));
  all.add({"wait_ns", kNs, "The part spent waiting for peers", kMeans},
          mean_over_calls(results, &Call::wait_ns));
  all.add({"last_rank", kId, "The rank that started last"}, [=](auto& one) {
    return one.last_rank_index ? results.run.ranks[*one.last_rank_index].number : std::nullopt;
  });
  all.add({"late_ns", kNs, "From the first start to the last", kNotViewer, "late by"},
          if_matched(&Collective::late_ns));
  all.add({"brought_in_ns", kNs, "The part before that rank's capture began", kData},
          if_matched(&Collective::brought_in_ns));
  all.add({"transfer_ns", kNs, "The mean call's time, less its waiting", kNotViewer},
          &Collective::transfer_ns);
  add_bandwidths(all);
  add_issuer(first_call);
  return table;
}

Table calls_table(Results results, std::span<const Collective> collectives) {
  constexpr Places kAligned = kJson | kListing;  // SQL's times are on each rank's own clock.
  std::vector<CallRef> listed;
  for (const Collective& one : collectives)
    listed.insert(listed.end(), one.calls.begin(), one.calls.end());
  const analysis::Collectives& all = results.collectives;
  const auto start_ns = [&all](CallRef ref) {
    const analysis::Interval time = all.call(ref).time;
    return time.start_ns + all.ranks[ref.rank_index].offset_at(time.end_ns);
  };
  Table table;
  const auto refs = rows_of(table, std::move(listed));
  const auto calls = refs.part([&all](CallRef ref) -> auto& { return all.call(ref); });
  calls.add({"collective_id", kId, "The same on all the ranks that take part", kFlat},
            &Call::collective);
  add_rank(results.run, refs.part(&CallRef::rank_index), kNotSql);
  add_step(results, refs, kFlat);
  add_op(results, calls, "group_name", kFlat);
  calls.add({"event_id", kId, "Its first event", kFlat}, [](auto& call) { return call.events[0]; });
  refs.add({"start_ns", kMomentNs, "When it started", kAligned},
           [=](CallRef ref) { return start_ns(ref) - results.report.origin_ns; });
  calls.add({"start_ns", kMomentNs, "When it started, on the rank's own clock", kSql},
            [](auto& call) { return call.time.start_ns; });
  calls.add({"duration_ns", kNs, "The union of its events", kAligned}, &Call::busy_ns);
  calls.add({"duration_ns", kNs, "From its first event to the end of its last", kSql},
            [](auto& call) { return call.time.length_ns(); });
  refs.add({"arrives_ns", kNsChange, "Its start, after the first rank's", kScreens},
           [=, &all](CallRef ref) {
             return start_ns(ref) - all.matched[all.call(ref).collective].time.start_ns;
           });
  calls.add({"wait_ns", kNs, "The part spent waiting for peers"}, &Call::wait_ns);
  calls.add({"transfer_ns", kNs, "The rest", kScreens}, [](auto& call) {
    return known_if(call.wait_ns.has_value(), call.busy_ns - call.wait_ns.value_or(0));
  });
  calls.add({"exposed_ns", kNs, "The part with no compute beside it"}, &Call::exposed_ns);
  return table;
}

Table groups_table(Results results) {
  using analysis::ProcessGroup;
  Table table;
  const auto groups = rows_of(table, results.collectives.groups);
  groups.add({"name", kWord, "The trace's own, or made up where it has none"}, &ProcessGroup::name);
  groups.add({"size", kCount, "How many ranks it has"}, &ProcessGroup::size);
  groups.add({"inferred", kFlag, "The trace does not name it"}, &ProcessGroup::is_inferred);
  groups.add({"ranks", kIds, "Its members in order; empty if unknown"},
             [](auto& group) { return fmt::format("[{}]", fmt::join(group.ranks, ",")); });
  return table;
}

Table late_ranks_table(Results results) {
  using analysis::LateRank;
  Table table;
  const auto late = rows_of(table, results.collectives.late_ranks);
  add_rank(results.run, late.part(&LateRank::rank_index), kEverywhere);
  late.add(
      {"collective_count", kCount, "The collectives that it started last", kEverywhere, "last in"},
      [](auto& rank) { return rank.collectives.size(); });
  late.add({"late_ns", kNs, "How long at least one peer waited for it", kEverywhere, "late by"},
           &LateRank::late_ns);
  late.add({"brought_in_ns", kNs, "The part before its capture began", kEverywhere,
            "before its capture"},
           &LateRank::brought_in_ns);
  late.add({"wait_ns", kNs, "Its peers' waits, summed", kData}, &LateRank::wait_ns);
  late.add({"activity", kName, "What it did longest meanwhile", kScreens, "what it did meanwhile"},
           [](auto& rank) {
             return rank.instead.empty() ? std::nullopt : std::optional(rank.instead[0].name);
           });
  return table;
}

Table late_activities_table(Results results) {
  using analysis::LateActivity;
  const std::vector<analysis::LateRank>& late = results.collectives.late_ranks;
  Table table;
  const auto indices = rows_of(table, index_items(late, &analysis::LateRank::instead));
  const auto activities =
      indices.part([&](ItemIndex at) -> auto& { return late[at.list].instead[at.item]; });
  add_rank(results.run,
           indices.part([&](ItemIndex at) -> auto& { return late[at.list].rank_index; }), kFlat);
  activities.add({"name", kName, "A kernel, an operator or a range"}, &LateActivity::name);
  activities.add({"total_ns", kNs, "Its time while peers waited"}, &LateActivity::total_ns);
  return table;
}

}  // namespace weft::tables
