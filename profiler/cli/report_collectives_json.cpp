#include "profiler/cli/report_collectives_json.h"

#include "profiler/cli/common.h"

namespace weft::cli {
namespace {

using analysis::Collectives;

std::optional<std::string_view> unless_empty(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

std::optional<std::string_view> group_name(const Collectives& all, std::uint32_t group) {
  return group == analysis::kNoIndex ? std::nullopt : unless_empty(all.groups[group].name);
}

void write_late_rank(model::JsonWriter& json, const model::Run& run,
                     const analysis::LateRank& late) {
  json.begin_object()
      .field("rank", run.ranks[late.rank_index].number)
      .field("collective_count", late.collectives.size())
      .field("late_ns", late.late_ns)
      .field("brought_in_ns", late.brought_in_ns)
      .field("wait_ns", late.wait_ns);
  json.key("instead").begin_array();
  for (const analysis::LateActivity& activity : late.instead) {
    json.begin_object()
        .field("name", activity.name)
        .field("total_ns", activity.total_ns)
        .end_object();
  }
  json.end_array().end_object();
}

void write_total(model::JsonWriter& json, const Collectives& all,
                 const analysis::CollectiveTotal& total) {
  json.begin_object()
      .field("op", op_name(total.op))
      .field("bytes", total.bytes)
      .field("group", group_name(all, total.group))
      .field("issuer", unless_empty(total.issuer))
      .field("calls", total.collectives.size())
      .field("total_ns", total.busy_ns)
      .field("exposed_ns", total.exposed_ns)
      .field("wait_ns", total.wait_ns)
      .field("algbw_gbps", total.algbw_gbps)
      .field("busbw_gbps", total.busbw_gbps)
      .end_object();
}

void write_group(model::JsonWriter& json, const analysis::ProcessGroup& group) {
  json.begin_object()
      .field("name", group.name)
      .field("size", group.size)
      .field("inferred", group.is_inferred);
  json.key("ranks").begin_array();
  for (const int rank : group.ranks) json.value(rank);
  json.end_array().end_object();
}

void write_collective(model::JsonWriter& json, const model::Run& run, const Collectives& all,
                      const analysis::Collective& one, std::int64_t origin_ns) {
  const std::optional<std::uint32_t> last = one.last_rank_index;
  const analysis::Call& first = all.call(one.calls.front());
  json.begin_object()
      .field("op", op_name(one.op))
      .field("bytes", one.bytes)
      .field("dtype", unless_empty(first.dtype))
      .field("group", group_name(all, one.group))
      .field("issuer", unless_empty(first.issuer))
      .field("complete", one.is_complete)
      .field("last_rank", last ? run.ranks[*last].number : std::nullopt)
      .field("late_ns", last ? std::optional(one.late_ns) : std::nullopt)
      .field("brought_in_ns", last ? std::optional(one.brought_in_ns) : std::nullopt)
      .field("transfer_ns", one.transfer_ns)
      .field("algbw_gbps", one.algbw_gbps)
      .field("busbw_gbps", one.busbw_gbps);
  json.key("per_rank").begin_array();
  for (const analysis::CallRef ref : one.calls) {
    const analysis::Call& call = all.call(ref);
    json.begin_object()
        .field("rank", run.ranks[ref.rank_index].number)
        .field("start_ns", call.time.start_ns +
                               all.ranks[ref.rank_index].offset_at(call.time.end_ns) - origin_ns)
        .field("duration_ns", call.busy_ns)
        .field("wait_ns", call.wait_ns)
        .field("exposed_ns", call.exposed_ns)
        .end_object();
  }
  json.end_array().end_object();
}

}  // namespace

void write_collective_summary(model::JsonWriter& json, const model::Run& run,
                              const Collectives& all) {
  json.field("wait_pct", all.wait_pct()).key("late_ranks").begin_array();
  for (const analysis::LateRank& late : all.late_ranks) write_late_rank(json, run, late);
  json.end_array().key("collective_totals").begin_array();
  for (const analysis::CollectiveTotal& total : all.totals) write_total(json, all, total);
  json.end_array().key("groups").begin_array();
  for (const analysis::ProcessGroup& group : all.groups) write_group(json, group);
  write_warnings(json.end_array().key("notes"), all.notes);
}

void write_collectives(model::JsonWriter& json, const model::Run& run, const Collectives& all,
                       std::int64_t origin_ns) {
  json.key("collectives").begin_array();
  for (const analysis::Collective& one : all.matched)
    write_collective(json, run, all, one, origin_ns);
  json.end_array();
}

}  // namespace weft::cli
