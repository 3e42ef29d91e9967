#include "core/hang/dump_json.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace weft::core {
namespace {

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const bool is_plain =
        static_cast<unsigned char>(letter) >= ' ' && letter != '"' && letter != '\\';
    quoted +=
        is_plain ? std::string(1, letter) : fmt::format("\\u{:04x}", static_cast<int>(letter));
  }
  return quoted + '"';
}

// Groups may share the name that their maker gave them, so that is only the description.
std::string unique_name(const GroupCalls& group) {
  return fmt::format("\"{:08x}\"", static_cast<std::uint32_t>(group.id));
}

std::string profiling_name(const CallInfo& call, int rank) {
  const bool sends = call.op == Op::kSend || call.op == Op::kSignal;
  if (is_collective(call.op) || call.peer < 0) return fmt::format("weft:{}", name_of(call.op));
  return fmt::format("weft:{} {}{}{}", name_of(call.op), rank, sends ? "->" : "<-", call.peer);
}

std::string tensor_fields(const CallInfo& call, const GroupCalls& group) {
  // In the order of DType.
  constexpr std::array kTypes = {"Double", "Float", "Half",          "BFloat16",    "Long", "Int",
                                 "Char",   "Byte",  "Float8_e4m3fn", "Float8_e5m2", "Bool"};
  if (!call.dtype || call.bytes < 0) {
    return R"("input_sizes":[],"output_sizes":[],"input_dtypes":[],"output_dtypes":[])";
  }
  const std::size_t whole = call.bytes / size_of(*call.dtype);
  const std::size_t part = whole / group.global_ranks.size();
  const Op op = call.op;
  const bool takes_part = op == Op::kAllGather || op == Op::kGather || op == Op::kAllGatherMatmul;
  const bool gives_part =
      op == Op::kReduceScatter || op == Op::kScatter || op == Op::kMatmulReduceScatter;
  return fmt::format(
      R"("input_sizes":[[{0}]],"output_sizes":[[{1}]],"input_dtypes":["{2}"],"output_dtypes":["{2}"])",
      takes_part ? part : whole, gives_part ? part : whole,
      kTypes.at(static_cast<std::size_t>(*call.dtype)));
}

// What the ranks must agree on, and PyTorch does not record.
std::string extra_fields(const CallInfo& call) {
  std::string fields;
  if (call.reduce_op) fields += fmt::format(R"(,"reduction":"{}")", name_of(*call.reduce_op));
  if (!is_collective(call.op)) return fields;
  if (call.peer >= 0) fields += fmt::format(R"(,"root":{})", call.peer);
  return fields + fmt::format(R"(,"options_hash":"{:x}")", call.detail);
}

void add_entries(std::multimap<std::uint64_t, std::string>& entries, const GroupCalls& group,
                 std::size_t number) {
  constexpr std::array kStates = {"scheduled", "started", "completed"};
  // As in PyTorch, an entry also has the latest number of the other kind.
  const auto first_of = [&group](bool collective) -> std::uint64_t {
    const auto found = std::ranges::find(group.calls, collective, [](const LoggedCall& logged) {
      return is_collective(logged.call.op);
    });
    return found == group.calls.end() ? 0 : found->call.sequence - 1;
  };
  std::uint64_t collectives = first_of(true);
  std::uint64_t messages = first_of(false);
  for (const LoggedCall& logged : group.calls) {
    const CallInfo& call = logged.call;
    (is_collective(call.op) ? collectives : messages) = call.sequence;
    entries.emplace(
        logged.order,
        fmt::format(R"("pg_id":{},"process_group":[{},{}],"collective_seq_id":{},"p2p_seq_id":{},)"
                    R"("op_id":{},"is_p2p":{},"profiling_name":"{}",{},"state":"{}","retired":{},)"
                    R"("time_created_ns":{},"timeout_ms":{}{})",
                    number, unique_name(group), json_string(group.name), collectives, messages,
                    logged.order, !is_collective(call.op), profiling_name(call, group.rank),
                    tensor_fields(call, group), kStates.at(static_cast<std::size_t>(logged.state)),
                    logged.state == LoggedCall::State::kCompleted, logged.created_ns,
                    group.timeout.count(), extra_fields(call)));
  }
}

}  // namespace

std::string dump_json(std::span<const GroupCalls> groups) {
  std::vector<std::string> configs;
  std::multimap<std::uint64_t, std::string> entries;
  for (const GroupCalls& group : groups) {
    add_entries(entries, group, configs.size());
    configs.push_back(fmt::format(R"({0}:{{"name":{0},"desc":{1},"ranks":"[{2}]"}})",
                                  unique_name(group), json_string(group.name),
                                  fmt::join(group.global_ranks, ", ")));
  }
  std::vector<std::string> lines;
  for (const auto& [order, fields] : entries) {
    lines.push_back(fmt::format(R"({{"record_id":{},{}}})", order, fields));
  }
  return fmt::format("{{\"version\":\"2.10\",\"pg_config\":{{{}}},\"entries\":[\n{}\n]}}\n",
                     fmt::join(configs, ","), fmt::join(lines, ",\n"));
}

}  // namespace weft::core
