#include "tests/profiler/replay/plan/written_job.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tests/support/files.h"
#include "weft/error.h"

namespace weft::test {
namespace {

std::string node_text(Schema schema, int id, std::string_view name, std::string_view inputs,
                      std::string_view outputs = "", std::string_view type = "") {
  if (schema == Schema::kFlat) {
    return fmt::format(
        R"({{"name": "{}", "id": {}, "parent": 9999, "inputs": [{}], "input_shapes": [], )"
        R"("input_types": ["{}"], "outputs": [{}]}})",
        name, id, inputs, type, outputs);
  }
  return fmt::format(
      R"({{"id": {}, "name": "{}", "ctrl_deps": 9999, "inputs": {{"values": [{}], "shapes": [], )"
      R"("types": ["{}"]{}}}, "outputs": {{"values": [{}]}}, "attrs": [{}]}})",
      id, name, inputs, type, schema == Schema::kStrides ? R"(, "strides": [])" : "", outputs,
      schema >= Schema::kAttributes
          ? R"({"name": "in_split_size", "type": "string", "value": "[]"})"
          : "");
}

std::string record_text(const Record& record, int id, int ranks, Schema schema) {
  if (record.name.starts_with("ProfilerStep")) return node_text(schema, id, record.name, "");
  std::string sequence = std::to_string(record.sequence == 0 ? 1000 + id : record.sequence);
  const bool is_message =
      record.name == "send" || record.name == "recv" || record.type == "message";
  if (schema == Schema::kStrides) sequence = fmt::format("[{},{}]", sequence, is_message);
  const std::string address = record.group.empty() ? "0" : "94594108284448";
  std::string inputs = fmt::format(
      R"({}{}{},{},{},"{}",[{}],[{}])", record.in, record.in.empty() ? "" : ",", sequence,
      schema >= Schema::kNamedGroups ? fmt::format(R"(["{}",""])", record.group) : address,
      record.peer, record.name, fmt::join(record.in_splits, ","),
      fmt::join(record.out_splits, ","));
  if (schema != Schema::kFlat) inputs += fmt::format(",0,1,{}", ranks);
  if (schema == Schema::kStrides) inputs += ",false";
  return node_text(schema, id, "record_param_comms", inputs, record.out,
                   fmt::format("Tensor({})", record.type));
}

}  // namespace

std::string tensor(std::int64_t elements, int element_bytes) {
  return fmt::format(R"([7,8,0,{},{},"cuda:0"])", elements, element_bytes);
}

std::string tensors(const Sizes& elements) {
  std::vector<std::string> each;
  for (const std::int64_t count : elements) each.push_back(tensor(count));
  return fmt::format("[{}]", fmt::join(each, ","));
}

Record all_reduce_of(std::int64_t elements, const std::string& group, int sequence) {
  return {.name = "allreduce",
          .in = tensors({elements}),
          .out = tensors({elements}),
          .group = group,
          .sequence = sequence};
}

Record message(const std::string& op, std::int64_t elements, int peer, int sequence) {
  return {.name = op,
          .in = tensors({elements}),
          .out = tensors({elements}),
          .peer = peer,
          .sequence = sequence};
}

Record wait_for(int sequence, const std::string& group) {
  return {.name = "wait", .group = group, .sequence = sequence};
}

Record step_mark(int number) { return {.name = fmt::format("ProfilerStep#{}", number)}; }

std::string trace_text(const std::vector<Record>& records, int ranks, Schema schema) {
  std::vector<std::string> nodes;
  if (schema >= Schema::kNamedGroups) {
    const std::string groups = fmt::format(
        R"("[{{\"pg_name\": \"0\", \"ranks\": [], \"group_size\": {0}}}, {{\"pg_name\": \"1\", \"ranks\": [], \"group_size\": {0}}}{1}]")",
        ranks, ranks > 2 ? R"(, {\"pg_name\": \"2\", \"ranks\": [0, 2], \"group_size\": 2})" : "");
    nodes.push_back(node_text(schema, 3, "## process_group:init ##", groups));
  }
  int id = 10;
  for (const Record& record : records) nodes.push_back(record_text(record, id++, ranks, schema));
  std::reverse(nodes.begin(), nodes.end());  // PyTorch does not write them in order either.
  return fmt::format("{{\"schema\": \"9.9\", \"nodes\": [\n{}\n], \"finish_ts\": 1}}",
                     fmt::join(nodes, ",\n"));
}

replay::Plan plan_of(const Job& job, const replay::PlanOptions& options, Schema schema) {
  const TempDir folder;
  for (std::size_t rank = 0; rank < job.size(); ++rank) {
    folder.write(fmt::format("rank-{}.json", rank),
                 trace_text(job[rank], static_cast<int>(job.size()), schema));
  }
  return replay::make_plan(folder.path(), options);
}

replay::Plan plan_of_file(std::string_view name, const std::string& text,
                          const replay::PlanOptions& options) {
  const TempDir folder;
  return replay::make_plan(folder.write(name, text), options);
}

std::string refusal_of(const Job& job) {
  try {
    plan_of(job);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::kBadInput) return error.what();
  }
  return "not refused as bad input";
}

const replay::Signature& call_of(const replay::Plan& plan, int rank, std::size_t index) {
  return plan.signature(plan.ranks.at(rank).at(index));
}

bool assumes(const replay::Plan& plan, std::string_view code) {
  return std::any_of(plan.assumptions.begin(), plan.assumptions.end(),
                     [&](const model::Warning& one) { return one.code == code; });
}

}  // namespace weft::test
