// Unless the back end takes the list as it is, runs of small buffers are packed into a bucket,
// reduced as one and unpacked. Large ones gain nothing from that, and are reduced where they are.

#include <fmt/format.h>

#include "core/ops/communicate.h"
#include "core/ops/footprint.h"
#include "core/runtime/arguments.h"

namespace weft {
namespace core {
namespace {

struct CoalescedJob {
  std::span<const ConstBuffer> ins;
  std::span<const Buffer> outs;
  std::shared_ptr<void> lists{};  ///< Copies of both, for a call that is queued.

  void keep_lists() {
    const auto kept = std::make_shared<std::pair<std::vector<ConstBuffer>, std::vector<Buffer>>>();
    kept->first.assign(ins.begin(), ins.end());
    kept->second.assign(outs.begin(), outs.end());
    *this = {kept->first, kept->second, kept};
  }

  void operator()(Workspace& workspace, const CallInfo& call) const {
    if (workspace.backend().all_reduce_list(call, ins, outs)) return;
    // On the host a bucket stays in the cache. On a GPU launches cost more than copies do.
    const std::size_t bucket_bytes = std::size_t{1} << (call.device == Device::kHost ? 17U : 24U);
    for (std::size_t first = 0, end = 0; first < ins.size(); first = end) {
      std::size_t bytes = ins[first].bytes();
      for (end = first + 1; end < ins.size() && bytes + ins[end].bytes() <= bucket_bytes; ++end) {
        bytes += ins[end].bytes();
      }
      if (end == first + 1) {
        workspace.backend().all_reduce(call, ins[first], outs[first], nullptr,
                                       AllReduceAlgorithm::kAuto);
      } else {
        reduce_packed(workspace, call, first, end, bytes);
      }
    }
  }

  void reduce_packed(Workspace& workspace, const CallInfo& call, std::size_t first, std::size_t end,
                     std::size_t bytes) const {
    const Buffer bucket(workspace.scratch(Scratch::kInput, bytes), bytes / size_of(*call.dtype),
                        *call.dtype, call.device);
    std::vector<Move> moves(end - first);
    auto* next = static_cast<std::byte*>(bucket.data);
    for (std::size_t index = first; index < end; next += ins[index++].bytes()) {
      moves[index - first] = {next, ins[index].data, ins[index].bytes()};
    }
    workspace.engine().copy_all(call, moves);
    workspace.backend().all_reduce(call, bucket, bucket, nullptr, AllReduceAlgorithm::kAuto);
    for (std::size_t index = first; index < end; ++index) {
      Move& move = moves[index - first];
      move = {outs[index].data, move.to, move.bytes};
    }
    workspace.engine().copy_all(call, moves);
  }
};

void require_lists_apart(const CoalescedJob& job) {
  const Footprint written(Op::kAllReduceCoalesced, job.outs);
  for (std::size_t index = 0; index < job.ins.size(); ++index) {
    const ConstBuffer& in = job.ins[index];
    if (in.data != job.outs[index].data && written.overlaps(in)) {
      refuse_overlap(Op::kAllReduceCoalesced, {"an input", in}, {"an output", {}});
    }
  }
}

void submit_coalesced(Communicator& comm, CoalescedJob job, ReduceOp op, Stream* stream) {
  constexpr Op kOp = Op::kAllReduceCoalesced;
  if (job.ins.empty() || job.ins.size() != job.outs.size()) {
    refuse(kOp, fmt::format("there are {} inputs and {} outputs. Pass at least one input, and an "
                            "output for each.",
                            job.ins.size(), job.outs.size()));
  }
  const ConstBuffer first = job.ins[0];
  std::size_t count = 0;
  std::uint64_t lengths = 0;
  // The usual list is in place and in order of address, which shows that nothing overlaps.
  bool plainly_apart = true;
  const void* previous_end = nullptr;
  for (std::size_t index = 0; index < job.ins.size(); ++index) {
    const ConstBuffer& in = job.ins[index];
    const Buffer& out = job.outs[index];
    if (in.dtype != first.dtype || in.device != first.device || !is_addressable(in) ||
        out.dtype != first.dtype || out.device != first.device || !is_addressable(out) ||
        in.count != out.count) {
      require_alike(kOp, {"the first input", first}, {"another input", in});
      require_alike(kOp, {"an input", in}, {"its output", out});
      refuse_count(kOp, {"an output", out}, in.count, "as many as its input");
    }
    plainly_apart = plainly_apart && in.data == out.data && !std::less<>()(in.data, previous_end);
    previous_end = in.slice(in.count, 0).data;
    count += in.count;
    lengths = lengths * 0x9E3779B97F4A7C15U + in.count + 1;
  }
  if (!plainly_apart) require_lists_apart(job);
  if (stream != nullptr) job.keep_lists();
  CallInfo call = call_on(kOp, first.slice(0, count), op);
  call.detail = lengths;
  communicate(comm, call, stream, std::move(job));
}

}  // namespace
}  // namespace core

void all_reduce_coalesced(Communicator& comm, std::span<const ConstBuffer> ins,
                          std::span<const Buffer> outs, ReduceOp op, Stream* stream) {
  core::submit_coalesced(comm, {ins, outs}, op, stream);
}

void all_reduce_coalesced(Communicator& comm, std::span<const Buffer> buffers, ReduceOp op,
                          Stream* stream) {
  const std::vector<ConstBuffer> ins(buffers.begin(), buffers.end());
  core::submit_coalesced(comm, {ins, buffers}, op, stream);
}

}  // namespace weft
