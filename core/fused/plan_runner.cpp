#include "core/fused/plan_runner.h"

#include "core/fused/local_work.h"
#include "core/range.h"

namespace weft::core {
namespace {

class PlanRunner {
 public:
  PlanRunner(Workspace& workspace, const Call& call, const Plan& plan, const PlanMemory& memory,
             const ComputeStep& compute)
      : backend_(workspace.backend()), memory_(memory), compute_(compute), rank_(call.rank) {
    if (const std::int64_t rows = plan.rows_of(Space::kShared); rows > 0) {
      shared_ = &workspace.shared(call, rows * memory.row_bytes);
    }
    outgoing_ =
        workspace.scratch(Scratch::kOutgoing, plan.rows_of(Space::kOutgoing) * memory.row_bytes);
  }

  void run(const Call& call, const Step& step) const {
    switch (step.action) {
      case Action::kAgree:
      case Action::kWait:
        return wait(call, step);
      case Action::kSignal:
        return backend_.peer_memory()->signal(call, step.peer, step.channel);
      case Action::kCopy:
        return copy_local(backend_.engine(), call,
                          {address(step.to), address(step.from), bytes(step.to)});
      case Action::kPull:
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
        return shared_ != nullptr ? shared_->bases[rank] : nullptr;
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

  // Compute that stands still for a peer is exposed communication; an idle side stream is not.
  void wait(const Call& call, const Step& step) const {
    const auto category =
        step.stream == kMainStream ? nvtx::Category::kCommunication : nvtx::Category::kWait;
    const Range range(call, {.name = "wait_for_peer", .category = category, .peer = step.peer});
    if (step.action == Action::kAgree) {
      backend_.agree(call);
    } else {
      backend_.peer_memory()->wait(call, step.peer, step.channel);
    }
  }

  void transfer(const Call& call, const Step& step) const {
    const std::size_t size = bytes(step.to);
    const Range range(call, {"transfer", nvtx::Category::kCommunication,
                             static_cast<std::int64_t>(size), step.peer, step.chunk});
    if (step.action == Action::kExchange) {
      const Send send{{address(step.from), size, DType::kUInt8, call.device}, step.destination};
      const Recv recv{{address(step.to), size, DType::kUInt8, call.device}, step.peer};
      backend_.exchange(call, {&send, 1}, {&recv, 1});
      return;
    }
    backend_.peer_memory()->pull(call, step.peer, address(step.to), address(step.from, step.peer),
                                 size);
  }

  void reduce(const Call& call, const Step& step) const {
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
  const PlanMemory& memory_;
  const ComputeStep& compute_;
  int rank_;
  const SymmetricRegion* shared_ = nullptr;
  std::byte* outgoing_ = nullptr;
};

}  // namespace

PlanShape plan_shape(Workspace& workspace, const Call& call, std::int64_t block_rows, int chunks) {
  const bool pulls = workspace.backend().peer_memory() != nullptr;
  return {call.rank,
          call.ranks,
          block_rows,
          chunks,
          pulls ? Transport::kPull : Transport::kSendRecv,
          workspace.engine().layout()};
}

void run_plan(Workspace& workspace, const Call& call, const Plan& plan, const PlanMemory& memory,
              const ComputeStep& compute) {
  const PlanRunner runner(workspace, call, plan, memory, compute);
  workspace.engine().execute(
      call, plan,
      [&runner](const Call& on_stream, const Step& step) { runner.run(on_stream, step); },
      [&workspace](const Error& error) { workspace.backend().abort(error); });
}

}  // namespace weft::core
