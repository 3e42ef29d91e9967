#include "core/fused/plan_runner.h"

#include "core/fused/local_work.h"
#include "core/runtime/range.h"

namespace weft::core {
namespace {

class PlanRunner {
 public:
  PlanRunner(Workspace& workspace, const CallInfo& call, const Plan& plan, const PlanMemory& memory,
             const ComputeStep& compute)
      : backend_(workspace.backend()), memory_(memory), compute_(compute), rank_(call.rank) {
    const auto bytes_of = [&](Space space) { return plan.rows_of(space) * memory.row_bytes; };
    if (memory_.shared == nullptr && plan.rows_of(Space::kShared) > 0) {
      memory_.shared = &workspace.shared(call, bytes_of(Space::kShared));
    }
    if (memory_.incoming == nullptr) {
      memory_.incoming = workspace.scratch(Scratch::kIncoming, bytes_of(Space::kIncoming));
    }
    outgoing_ = workspace.scratch(Scratch::kOutgoing, bytes_of(Space::kOutgoing));
  }

  void run(const CallInfo& call, const Step& step) const {
    switch (step.action) {
      case Action::kAgree:
      case Action::kBarrier:
        return meet(call, step);
      case Action::kCopy:
        return copy_local(backend_.engine(), call,
                          {address(step.to), address(step.from), bytes(step.to)});
      case Action::kPull:
      case Action::kPush:
      case Action::kExchange:
        return transfer(call, step);
      case Action::kCompute:
        return compute_(call, step, address(step.to.space == Space::kOutput ? step.from : step.to));
      case Action::kReduce:
        return reduce(call, step);
      case Action::kRecord:
      case Action::kAwait:
        break;
    }
  }

 private:
  std::size_t bytes(const Rows& rows) const { return rows.count * memory_.row_bytes; }

  std::byte* base(Space space, int rank) const {
    switch (space) {
      case Space::kInput:  // No plan writes to it.
        return static_cast<std::byte*>(const_cast<void*>(memory_.input));
      case Space::kShared:
        return memory_.shared != nullptr ? memory_.shared->bases[rank] : nullptr;
      case Space::kOutgoing:
        return outgoing_;
      case Space::kIncoming:
        return memory_.incoming;
      case Space::kOutput:
        break;
    }
    return static_cast<std::byte*>(memory_.reduced);
  }

  std::byte* address(const Rows& rows, int rank) const {
    return base(rows.space, rank) + rows.first * memory_.row_bytes;
  }
  std::byte* address(const Rows& rows) const { return address(rows, rank_); }

  // The host meets on its side stream, and an idle side stream is no exposed communication.
  void meet(const CallInfo& call, const Step& step) const {
    const Range range(call, {.name = "wait_for_peer", .category = nvtx::Category::kWait});
    step.action == Action::kAgree ? backend_.agree(call) : backend_.barrier(call);
  }

  void transfer(const CallInfo& call, const Step& step) const {
    const std::size_t size = bytes(step.to);
    const Range range(call, {"transfer", nvtx::Category::kCommunication,
                             static_cast<std::int64_t>(size), step.peer, step.chunk});
    if (step.action == Action::kExchange) {
      const Send send{{address(step.from), size, DType::kUInt8, call.device}, step.destination};
      const Recv recv{{address(step.to), size, DType::kUInt8, call.device}, step.peer};
      backend_.exchange(call, {&send, 1}, {&recv, 1});
      return;
    }
    const int sender = step.action == Action::kPull ? step.peer : rank_;
    const int receiver = step.action == Action::kPull ? rank_ : step.peer;
    backend_.peer_memory()->copy(call, sender,
                                 {address(step.to, receiver), address(step.from, sender), size});
  }

  void reduce(const CallInfo& call, const Step& step) const {
    std::vector<const void*> blocks(call.ranks);
    for (int rank = 0; rank < call.ranks; ++rank) {
      blocks[rank] = address(step.from) + rank * bytes(step.to);
    }
    const Range range(call, {"sum_partials", nvtx::Category::kCompute,
                             static_cast<std::int64_t>(bytes(step.from))});
    backend_.engine().reduce(call, {blocks, address(step.to), bytes(step.to) / size_of(*call.dtype),
                                    *call.dtype, *call.reduce_op});
  }

  Backend& backend_;
  PlanMemory memory_;
  const ComputeStep& compute_;
  int rank_;
  std::byte* outgoing_ = nullptr;
};

}  // namespace

PlanShape plan_shape(Workspace& workspace, const CallInfo& call, std::int64_t block_rows,
                     int chunks) {
  const bool shares_memory = workspace.backend().peer_memory() != nullptr;
  return {call.rank,
          call.ranks,
          block_rows,
          chunks,
          shares_memory ? Transport::kPeerCopy : Transport::kSendRecv,
          workspace.engine().layout()};
}

void run_plan(Workspace& workspace, const CallInfo& call, const Plan& plan,
              const PlanMemory& memory, const ComputeStep& compute) {
  const PlanRunner runner(workspace, call, plan, memory, compute);
  workspace.engine().execute(
      call, plan,
      [&runner](const CallInfo& on_stream, const Step& step) { runner.run(on_stream, step); },
      [&workspace](const Error& error) { workspace.backend().abort(error); });
}

}  // namespace weft::core
