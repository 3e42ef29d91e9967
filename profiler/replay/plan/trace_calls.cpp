#include "profiler/import/input_error.h"
#include "profiler/import/input_files.h"
#include "profiler/replay/plan/traces.h"

namespace weft::replay {
namespace {

using readers::CommArguments;
using readers::CommNode;

void read_all_to_all(const CommArguments& arguments, RecordedCall& call) {
  // Older PyTorch names both calls "all_to_all", so the input decides.
  if (call.op == Op::kAllToAll && arguments.is_list && arguments.in_tensors.size() > 1) {
    call.in_splits = arguments.in_tensors;
    call.out_splits =
        arguments.out_tensors.size() > 1 ? arguments.out_tensors : arguments.out_splits;
    if (!call.out_splits.empty()) call.out_elems = calls::total_of(call.out_splits);
    return;
  }
  call.op = Op::kAllToAllSingle;
  // Rows that do not divide the tensor stay as they are, for add_call() to refuse.
  calls::rows_to_elements(call.in_splits = arguments.in_splits, call.in_elems);
  calls::rows_to_elements(call.out_splits = arguments.out_splits, call.out_elems);
}

RecordedCall recorded_call(const CommArguments& arguments) {
  RecordedCall call{{model::op_in_name(arguments.name)}, arguments.element_bytes, arguments.name};
  if (call.op == Op::kBarrier) return call;
  call.dtype = arguments.dtype;
  call.in_elems = calls::total_of(arguments.in_tensors);
  call.out_elems = calls::total_of(arguments.out_tensors);
  if (traits(call.op).has_peer) call.peer = arguments.rank;
  if (op_family(call.op) == Op::kAllToAll) read_all_to_all(arguments, call);
  if (call.op == Op::kAllReduceCoalesced) call.in_splits = arguments.in_tensors;
  const bool is_coalesced = arguments.name.find("coalesced") != std::string::npos;
  if (is_coalesced && call.op == Op::kAllGather) call.op = Op::kAllGatherCoalesced;
  if (is_coalesced && call.op == Op::kReduceScatter) call.op = Op::kReduceScatterCoalesced;
  return call;
}

Op family_of(const TraceFile& file, const CommNode& node) {
  return op_family(file.recorded[node.arguments].op);
}

/// Under NCCL a `c10d::` operator is followed by the record of the same call. Parents can be lost.
bool is_recorded_again(const TraceFile& file, std::size_t index) {
  constexpr std::size_t kNodesBetween = 8;  // Those of other threads.
  const readers::ExecutionTrace& trace = file.trace;
  const CommNode& node = trace.nodes[index];
  if (!trace.arguments[node.arguments].is_operator) return false;
  const std::size_t end = std::min(index + 2 + kNodesBetween, trace.nodes.size());
  bool is_next = true;
  for (std::size_t later = index + 1; later < end; ++later) {
    const CommNode& other = trace.nodes[later];
    if (family_of(file, other) == Op::kUnknown) continue;
    const bool is_same_op = is_next && family_of(file, other) == family_of(file, node);
    if (!trace.arguments[other.arguments].is_operator && (other.parent == node.id || is_same_op))
      return true;
    is_next = false;
  }
  return false;
}

struct OpenCall {
  std::uint32_t call = 0;
  std::string_view group;
  bool is_message = false;
};

/// Waits often name no group, and then belong to the latest of the `open` calls, which have their
/// sequence number. The messages of a batch share one.
void add_wait(TraceFile& file, const CommNode& node, std::vector<OpenCall>& open) {
  const std::string& group = file.trace.arguments[node.arguments].group;
  const auto latest = std::find_if(open.rbegin(), open.rend(), [&](const OpenCall& one) {
    return (group.empty() || one.group == group) &&
           node.counts_messages.value_or(one.is_message) == one.is_message;
  });
  if (latest == open.rend()) return;
  std::erase_if(open, [&, awaited = *latest](const OpenCall& one) {
    const bool is_same_batch = one.is_message && awaited.is_message && one.group == awaited.group;
    if (one.call != awaited.call && !is_same_batch) return false;
    PlannedCall& call = file.calls[one.call];
    call.wait_before = static_cast<std::uint32_t>(file.calls.size());
    call.is_async = call.is_async || call.wait_before > one.call + 1;
    return true;
  });
}

void find_trace_calls(TraceFile& file) {
  const readers::ExecutionTrace& trace = file.trace;
  std::map<std::int64_t, std::vector<OpenCall>> open;  // By sequence number.
  std::optional<std::int64_t> barrier;
  for (std::size_t at = 0; at < trace.nodes.size(); ++at) {
    const CommNode& node = trace.nodes[at];
    const CommArguments& arguments = trace.arguments[node.arguments];
    if (arguments.name == "wait") {
      add_wait(file, node, open[node.sequence]);
      if (open[node.sequence].empty()) open.erase(node.sequence);
      continue;
    }
    // The calls of a batch have nodes of their own, and NCCL's barrier holds an all-reduce.
    const Op family = family_of(file, node);
    if (arguments.name == "coalesced" || is_recorded_again(file, at)) continue;
    if (node.parent == barrier && family == Op::kAllReduce) continue;
    if (family == Op::kBarrier && !arguments.is_operator) barrier = node.id;
    const bool is_message = traits(family).is_message;
    const auto index = static_cast<std::uint32_t>(file.calls.size());
    file.calls.push_back(
        {.signature = node.arguments,
         .wait_before = arguments.is_async || is_message ? kUnknownWait : index + 1,
         .is_async = arguments.is_async});
    const auto step = std::ranges::lower_bound(trace.steps, node.id, {}, &readers::StepNode::id);
    if (step != trace.steps.begin()) file.calls.back().step = std::prev(step)->number;
    if (node.sequence >= 0) open[node.sequence].push_back({index, arguments.group, is_message});
  }
}

}  // namespace

void read_trace_file(const std::filesystem::path& path, TraceFile& file) {
  try {
    file = {path, readers::read_execution_trace(*readers::open_bytes(path))};
  } catch (const readers::BadFile& error) {
    throw Error(ErrorCode::kBadInput, readers::about_file(path, error.what()));
  }
  for (const CommArguments& arguments : file.trace.arguments)
    file.recorded.push_back(recorded_call(arguments));
  find_trace_calls(file);
}

}  // namespace weft::replay
