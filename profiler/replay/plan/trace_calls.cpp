#include "profiler/replay/plan/trace_calls.h"

#include <algorithm>
#include <map>
#include <string_view>

#include "storage/model/ops.h"

namespace weft::replay {
namespace {

using readers::CommArguments;
using readers::CommNode;

/// Splits count rows of the first dimension. Rows that do not divide the tensor stay as they are,
/// for the lowering to refuse.
std::vector<std::int64_t> rows_to_elements(std::vector<std::int64_t> splits,
                                           std::int64_t elements) {
  const std::int64_t rows = total_of(splits);
  if (rows == 0 || elements % rows != 0) return splits;
  for (std::int64_t& split : splits) split *= elements / rows;
  return splits;
}

void read_exchange(const CommArguments& arguments, RecordedCall& call) {
  // Older PyTorch names both calls "all_to_all", so the input decides.
  if (call.op == "all_to_all" && arguments.is_list && arguments.in_tensors.size() > 1) {
    call.in_parts = arguments.in_tensors;
    const bool has_outputs = arguments.out_tensors.size() > 1;
    call.out_parts = has_outputs ? arguments.out_tensors : arguments.out_splits;
    if (!call.out_parts.empty()) call.out_elems = total_of(call.out_parts);
    return;
  }
  call.op = "all_to_all_single";
  call.in_parts = rows_to_elements(arguments.in_splits, call.in_elems);
  call.out_parts = rows_to_elements(arguments.out_splits, call.out_elems);
}

class TraceCallFinder {
 public:
  explicit TraceCallFinder(const readers::ExecutionTrace& trace) : trace_(trace) {
    for (const CommArguments& arguments : trace.arguments) {
      ops_.push_back(op_family(model::op_in_name(arguments.name)));
    }
  }

  std::vector<Call> find() && {
    std::int64_t barrier = -1;
    for (std::size_t index = 0; index < trace_.nodes.size(); ++index) {
      const CommNode& node = trace_.nodes[index];
      const CommArguments& arguments = trace_.arguments[node.arguments];
      if (arguments.name == "wait") {
        wait(node);
      } else if (arguments.name == "coalesced" || is_recorded_again(index)) {
        continue;  // The calls of a batch have nodes of their own.
      } else if (barrier >= 0 && node.parent == barrier &&
                 ops_[node.arguments] == model::Op::kAllReduce) {
        continue;  // NCCL's barrier is an all-reduce.
      } else {
        if (ops_[node.arguments] == model::Op::kBarrier && !arguments.is_operator)
          barrier = node.id;
        add(node);
      }
    }
    return std::move(calls_);
  }

 private:
  struct OpenCall {
    std::uint32_t call = 0;
    std::string_view group;
    bool is_message = false;
  };

  /// Under NCCL a `c10d::` operator is followed by the record of the same call. Parents can be
  /// lost.
  bool is_recorded_again(std::size_t index) const {
    constexpr std::size_t kNodesBetween = 8;  // Those of other threads.
    const CommNode& node = trace_.nodes[index];
    if (!trace_.arguments[node.arguments].is_operator) return false;
    const std::size_t end = std::min(index + 2 + kNodesBetween, trace_.nodes.size());
    bool is_next = true;
    for (std::size_t later = index + 1; later < end; ++later) {
      const CommNode& other = trace_.nodes[later];
      if (ops_[other.arguments] == model::Op::kUnknown) continue;
      const bool is_same_op = is_next && ops_[other.arguments] == ops_[node.arguments];
      if (!trace_.arguments[other.arguments].is_operator && (other.parent == node.id || is_same_op))
        return true;
      is_next = false;
    }
    return false;
  }

  void add(const CommNode& node) {
    const CommArguments& arguments = trace_.arguments[node.arguments];
    const bool is_message = traits(ops_[node.arguments]).is_message;
    const auto index = static_cast<std::uint32_t>(calls_.size());
    const auto step =
        std::partition_point(trace_.steps.begin(), trace_.steps.end(),
                             [&](const readers::StepNode& one) { return one.id < node.id; });
    Call call{.signature = node.arguments,
              .wait_before = arguments.is_async || is_message ? kUnknownWait : index + 1,
              .is_async = arguments.is_async};
    if (step != trace_.steps.begin()) call.step = std::prev(step)->number;
    calls_.push_back(call);
    if (node.sequence >= 0) open_[node.sequence].push_back({index, arguments.group, is_message});
  }

  /// Waits often name no group, and then belong to the latest call with their sequence number. The
  /// messages of a batch share one.
  void wait(const CommNode& node) {
    const auto found = open_.find(node.sequence);
    if (found == open_.end()) return;
    const std::string& group = trace_.arguments[node.arguments].group;
    std::vector<OpenCall>& open = found->second;
    const auto latest = std::find_if(open.rbegin(), open.rend(), [&](const OpenCall& one) {
      return (group.empty() || one.group == group) &&
             node.counts_messages.value_or(one.is_message) == one.is_message;
    });
    if (latest == open.rend()) return;
    const OpenCall awaited = *latest;
    std::erase_if(open, [&](const OpenCall& one) {
      const bool is_same_batch = one.is_message && awaited.is_message && one.group == awaited.group;
      if (one.call != awaited.call && !is_same_batch) return false;
      Call& call = calls_[one.call];
      call.wait_before = static_cast<std::uint32_t>(calls_.size());
      call.is_async = call.is_async || call.wait_before > one.call + 1;
      return true;
    });
    if (open.empty()) open_.erase(found);
  }

  const readers::ExecutionTrace& trace_;
  std::vector<model::Op> ops_;  // Beside trace_.arguments.
  std::vector<Call> calls_;
  std::map<std::int64_t, std::vector<OpenCall>> open_;  // By sequence number.
};

}  // namespace

RecordedCall recorded_call(const CommArguments& arguments) {
  const model::Op op = model::op_in_name(arguments.name);
  RecordedCall call{.op = op_name(op),
                    .dtype = arguments.dtype,
                    .element_bytes = arguments.element_bytes,
                    .in_elems = total_of(arguments.in_tensors),
                    .out_elems = total_of(arguments.out_tensors)};
  if (op == model::Op::kUnknown) call.op = arguments.name;
  if (traits(op).has_peer) call.peer = arguments.rank;
  if (call.op == "barrier") return {.op = call.op};
  if (op_family(op) == model::Op::kAllToAll) read_exchange(arguments, call);
  if (call.op == "all_reduce_coalesced") call.in_parts = arguments.in_tensors;
  if ((call.op == "all_gather" || call.op == "reduce_scatter") &&
      arguments.name.find("coalesced") != std::string::npos) {
    call.op += "_coalesced";
  }
  return call;
}

std::vector<Call> find_trace_calls(const readers::ExecutionTrace& trace) {
  return TraceCallFinder(trace).find();
}

}  // namespace weft::replay
