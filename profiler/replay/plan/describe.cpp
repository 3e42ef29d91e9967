#include "profiler/replay/plan/describe.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "profiler/analysis/words.h"
#include "profiler/replay/plan/builder.h"
#include "storage/model/text.h"

namespace weft::replay {
namespace {

// These keep a dry run to about a screen.
constexpr std::size_t kCallsListed = 40;
constexpr std::size_t kItemsListed = 16;

std::string group_lines(const Plan& plan) {
  std::string text = "\nGroups\n";
  for (std::size_t index = 0; index < std::min(plan.groups.size(), kItemsListed); ++index) {
    const Group& group = plan.groups[index];
    text += fmt::format("  {}: ranks {}{}\n", model::printable(group.name),
                        analysis::ranges_text(group.ranks), group.is_inferred ? " (inferred)" : "");
  }
  if (plan.groups.size() > kItemsListed)
    text += fmt::format("  and {} more\n", plan.groups.size() - kItemsListed);
  return text;
}

std::string total_lines(const Plan& plan) {
  std::map<Op, std::vector<std::int64_t>> sizes;
  for (const std::vector<PlannedCall>& calls : plan.ranks) {
    for (const PlannedCall& call : calls)
      sizes[plan.signature(call).op].push_back(plan.signature(call).bytes());
  }
  constexpr std::string_view kRow = "  {:<20}  {:>9}  {:>9}  {:>9}\n";
  std::string text =
      "\nCalls of all ranks\n" + fmt::format(kRow, "op", "calls", "smallest", "largest");
  for (const Op op : kReplayedOps) {
    if (!sizes.contains(op)) continue;
    const auto [least, most] = std::ranges::minmax(sizes[op]);
    text += fmt::format(kRow, op_name(op), model::format_count(std::ssize(sizes[op])),
                        model::format_bytes(least), model::format_bytes(most));
  }
  return text;
}

std::string call_line(const Plan& plan, const std::vector<PlannedCall>& calls, std::size_t index) {
  const PlannedCall& call = calls[index];
  const Signature& signature = plan.signature(call);
  std::string line = fmt::format("  {:>3}  {}", index, call_words(plan, signature));
  if (op_family(signature.op) == Op::kAllToAll) {
    line += fmt::format(", sends {}, receives {}", list_words(signature.in_parts),
                        list_words(signature.out_parts));
  }
  if (call.joins_next) line += ", with the next";
  if (call.is_async) {
    line += call.wait_before < calls.size() ? fmt::format(", awaited before {}", call.wait_before)
                                            : ", awaited at the end";
  }
  if (call.step != kNotRecorded) line += fmt::format(", step {}", call.step);
  if (call.recorded_ns != kNotRecorded)
    line += ", took " + model::format_duration(call.recorded_ns);
  return line + '\n';
}

std::string busiest_rank_lines(const Plan& plan) {
  const auto busiest = std::ranges::max_element(plan.ranks, {}, &std::vector<PlannedCall>::size);
  if (busiest == plan.ranks.end()) return {};
  std::string text = fmt::format("\nCalls of rank {}\n", busiest - plan.ranks.begin());
  for (std::size_t index = 0; index < std::min(busiest->size(), kCallsListed); ++index)
    text += call_line(plan, *busiest, index);
  if (busiest->size() > kCallsListed) {
    text +=
        fmt::format("  and {} more; --json lists every rank's\n",
                    model::format_count(static_cast<std::int64_t>(busiest->size() - kCallsListed)));
  }
  return text;
}

template <typename Number>
void write_numbers(model::JsonWriter& json, std::string_view name,
                   const std::vector<Number>& numbers) {
  json.key(name).begin_array();
  for (const Number number : numbers) json.value(number);
  json.end_array();
}

template <typename T>
std::optional<T> only_if(bool is_known, T value) {
  return is_known ? std::optional<T>(value) : std::nullopt;
}

}  // namespace

std::string list_words(std::span<const std::int64_t> numbers) {
  const auto shown = numbers.first(std::min(numbers.size(), kItemsListed));
  return fmt::format("[{}{}]", fmt::join(shown, ", "),
                     shown.size() < numbers.size() ? ", ..." : "");
}

std::string call_words(const Plan& plan, const Signature& signature) {
  const Group& group = plan.groups[signature.group];
  std::string words = op_name(signature.recorded_op.value_or(signature.op));
  if (signature.op != Op::kBarrier) {
    const std::int64_t elements =
        signature.op == Op::kRecv ? signature.out_elems : signature.in_elems;
    words += fmt::format(" of {} {}",
                         signature.op == Op::kAllReduceCoalesced ? list_words(signature.in_parts)
                                                                 : model::format_count(elements),
                         signature.recorded_dtype.empty()
                             ? name_of(signature.dtype)
                             : "bytes of " + model::printable(signature.recorded_dtype));
  }
  if (signature.reduce_op != ReduceOp::kSum)
    words += fmt::format(" ({})", name_of(signature.reduce_op));
  if (signature.peer >= 0) {
    const bool goes_out = signature.op == Op::kSend || signature.op == Op::kReduce;
    words += fmt::format(" {} rank {}", goes_out ? "to" : "from", group.ranks[signature.peer]);
  }
  return fmt::format("{} in group {}", words, model::printable(group.name));
}

std::string plan_text(const Plan& plan) {
  std::string text = fmt::format("Plan for {}: {} {}, whose calls agree. Nothing was run.\n",
                                 model::printable(plan.name), plan.ranks.size(),
                                 plan.ranks.size() == 1 ? "rank" : "ranks");
  text += group_lines(plan) + total_lines(plan) + busiest_rank_lines(plan);
  if (!plan.assumptions.empty()) text += "\nAssumptions\n";
  for (const model::Warning& one : plan.assumptions) {
    text += fmt::format(
        "  {}{}\n", model::printable(one.message),
        one.count > 1 ? fmt::format(" ({} times)", model::format_count(one.count)) : "");
  }
  return text;
}

void write_call_fields(model::JsonWriter& json, const Plan& plan, const PlannedCall& call) {
  const Signature& signature = plan.signature(call);
  const Group& group = plan.groups[signature.group];
  json.field("op", op_name(signature.op))
      .field("dtype", only_if(signature.op != Op::kBarrier, name_of(signature.dtype)))
      .field("in_elems", signature.in_elems)
      .field("out_elems", signature.out_elems);
  write_numbers(json, "in_split_elems", signature.in_parts);
  write_numbers(json, "out_split_elems", signature.out_parts);
  json.field("group_index", signature.group).field("async", call.is_async);
  if (traits(signature.op).reduces) json.field("redop", name_of(signature.reduce_op));
  if (signature.peer >= 0)
    json.field(traits(signature.op).is_message ? "peer" : "root", group.ranks[signature.peer]);
  if (call.is_async) json.field("wait_before", call.wait_before);
  if (call.joins_next) json.field("joins_next", true);
  if (signature.recorded_op) json.field("recorded_op", op_name(*signature.recorded_op));
  if (!signature.recorded_dtype.empty()) json.field("recorded_dtype", signature.recorded_dtype);
  json.field("step", only_if(call.step != kNotRecorded, call.step))
      .field("recorded_us",
             only_if(call.recorded_ns != kNotRecorded, static_cast<double>(call.recorded_ns) / 1e3))
      .field("gap_us", only_if(plan.has_times, static_cast<double>(call.gap_ns) / 1e3));
}

void write_groups(model::JsonWriter& json, const Plan& plan) {
  json.key("groups").begin_array();
  for (const Group& group : plan.groups) {
    json.begin_object().field("name", group.name).field("size", group.ranks.size());
    json.field("inferred", group.is_inferred);
    write_numbers(json, "ranks", group.ranks);
    json.end_object();
  }
  json.end_array();
}

std::string plan_json(const Plan& plan) {
  model::JsonWriter json;
  json.begin_object().field("name", plan.name).field("dry_run", true).key("wrong").raw("null");
  write_groups(json, plan);
  json.key("warnings").begin_array();
  for (const model::Warning& one : plan.assumptions) {
    json.begin_object().field("code", one.code).field("count", one.count);
    json.field("message", one.message).end_object();
  }
  json.end_array().key("ranks").begin_array();
  for (std::size_t rank = 0; rank < plan.ranks.size(); ++rank) {
    json.begin_object().field("rank", rank).key("calls").begin_array();
    for (const PlannedCall& call : plan.ranks[rank]) {
      write_call_fields(json.begin_object(), plan, call);
      json.key("time_us").raw("null").end_object();
    }
    json.end_array().end_object();
  }
  return json.end_array().end_object().take();
}

}  // namespace weft::replay
