#include "weft/collectives.h"

#include "core/ops/communicate.h"
#include "core/runtime/arguments.h"

namespace weft {

using core::CallInfo;
using core::Op;
using core::Workspace;

void all_reduce(Communicator& comm, ConstBuffer in, Buffer out, const AllReduceOptions& options,
                Stream* stream) {
  constexpr Op kOp = Op::kAllReduce;
  require_alike(kOp, {"in", in}, {"out", out});
  require_count(kOp, {"out", out}, in.count, "as many as `in`");
  require_apart_or_at(kOp, {"in", in}, {"out", out}, 0);
  if (options.bias) {
    if (in.dtype == DType::kBool || is_bitwise(options.op)) {
      refuse(kOp, "a bias cannot be added to bool, or to a bitwise reduction. Leave it out.");
    }
    require_alike(kOp, {"in", in}, {"bias", *options.bias});
    require_count(kOp, {"bias", *options.bias}, in.count, "as many as `in`");
    require_apart(kOp, {"bias", *options.bias}, {"out", out});
  }
  CallInfo call = call_on(kOp, in, options.op);
  call.detail = static_cast<std::uint64_t>(options.algorithm) * 2 + (options.bias ? 1 : 0);
  const void* const bias = options.bias ? options.bias->data : nullptr;
  const AllReduceAlgorithm algorithm = options.algorithm;
  communicate(comm, call, stream, [=](Workspace& workspace, const CallInfo& numbered) {
    workspace.backend().all_reduce(numbered, in, out, bias, algorithm);
  });
}

void all_gather(Communicator& comm, ConstBuffer in, Buffer out, Stream* stream) {
  constexpr Op kOp = Op::kAllGather;
  const core::Group& group = comm.group();
  require_alike(kOp, {"in", in}, {"out", out});
  require_count(kOp, {"out", out}, in.count * group.ranks(), "those of `in` for each rank");
  require_apart_or_at(kOp, {"in", in}, {"out", out}, in.count * group.rank());
  communicate(comm, call_on(kOp, out), stream, [=](Workspace& workspace, const CallInfo& numbered) {
    workspace.backend().all_gather(numbered, in, out);
  });
}

void reduce_scatter(Communicator& comm, ConstBuffer in, Buffer out, ReduceOp op, Stream* stream) {
  constexpr Op kOp = Op::kReduceScatter;
  const core::Group& group = comm.group();
  require_alike(kOp, {"in", in}, {"out", out});
  require_count(kOp, {"in", in}, out.count * group.ranks(), "those of `out` for each rank");
  require_apart_or_at(kOp, {"out", out}, {"in", in}, out.count * group.rank());
  communicate(comm, call_on(kOp, in, op), stream,
              [=](Workspace& workspace, const CallInfo& numbered) {
                workspace.backend().reduce_scatter(numbered, in, out);
              });
}

void broadcast(Communicator& comm, ConstBuffer in, Buffer out, int root, Stream* stream) {
  constexpr Op kOp = Op::kBroadcast;
  require_rank(kOp, "root", root, comm.size());
  if (comm.rank() != root) in = out;
  require_alike(kOp, {"in", in}, {"out", out});
  require_count(kOp, {"out", out}, in.count, "as many as `in`");
  require_apart_or_at(kOp, {"in", in}, {"out", out}, 0);
  CallInfo call = call_on(kOp, out);
  call.peer = root;
  communicate(comm, call, stream, [=](Workspace& workspace, const CallInfo& numbered) {
    workspace.backend().broadcast(numbered, in, out);
  });
}

void reduce(Communicator& comm, ConstBuffer in, Buffer out, int root, ReduceOp op, Stream* stream) {
  constexpr Op kOp = Op::kReduce;
  require_rank(kOp, "root", root, comm.size());
  if (comm.rank() != root) out = {nullptr, 0, in.dtype, in.device};
  require_alike(kOp, {"in", in}, {"out", out});
  if (comm.rank() == root) require_count(kOp, {"out", out}, in.count, "as many as `in`");
  require_apart_or_at(kOp, {"in", in}, {"out", out}, 0);
  CallInfo call = call_on(kOp, in, op);
  call.peer = root;
  communicate(comm, call, stream, [=](Workspace& workspace, const CallInfo& numbered) {
    workspace.backend().reduce(numbered, in, out);
  });
}

void barrier(Communicator& comm, Stream* stream) {
  const CallInfo call{.op = Op::kBarrier, .device = stream ? stream->device() : Device::kHost};
  communicate(comm, call, stream, [](Workspace& workspace, const CallInfo& numbered) {
    workspace.backend().barrier(numbered);
  });
}

}  // namespace weft
