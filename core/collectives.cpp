#include "weft/collectives.h"

#include "core/arguments.h"
#include "core/group.h"
#include "core/range.h"

namespace weft {

using core::Backend;
using core::Call;
using core::Op;

namespace {

template <typename Work>
void communicate(Communicator& comm, const Call& call, Stream* stream, const Work& work) {
  comm.group().submit(call, stream, [work](core::Workspace& workspace, const Call& numbered) {
    const core::Range range(numbered, nvtx::Category::kCommunication);
    work(workspace.backend(), numbered);
  });
}

}  // namespace

void all_reduce(Communicator& comm, ConstBuffer in, Buffer out, const AllReduceOptions& options,
                Stream* stream) {
  constexpr Op kOp = Op::kAllReduce;
  require_alike(kOp, {"in", in}, {"out", out});
  require_count(kOp, {"out", out}, in.count, "as many as `in`");
  require_apart_or_at(kOp, {"in", in}, {"out", out}, 0);
  if (options.bias) {
    require_alike(kOp, {"in", in}, {"bias", *options.bias});
    require_count(kOp, {"bias", *options.bias}, in.count, "as many as `in`");
    require_apart(kOp, {"bias", *options.bias}, {"out", out});
  }
  Call call = call_on(kOp, in, options.op);
  call.detail = static_cast<std::uint64_t>(options.algorithm) * 2 + (options.bias ? 1 : 0);
  const void* const bias = options.bias ? options.bias->data : nullptr;
  const AllReduceAlgorithm algorithm = options.algorithm;
  communicate(comm, call, stream, [=](Backend& backend, const Call& numbered) {
    backend.all_reduce(numbered, in, out, bias, algorithm);
  });
}

void all_gather(Communicator& comm, ConstBuffer in, Buffer out, Stream* stream) {
  constexpr Op kOp = Op::kAllGather;
  const core::Group& group = comm.group();
  require_alike(kOp, {"in", in}, {"out", out});
  require_count(kOp, {"out", out}, in.count * group.ranks(), "those of `in` for each rank");
  require_apart_or_at(kOp, {"in", in}, {"out", out}, in.count * group.rank());
  communicate(comm, call_on(kOp, out), stream, [=](Backend& backend, const Call& numbered) {
    backend.all_gather(numbered, in, out);
  });
}

void reduce_scatter(Communicator& comm, ConstBuffer in, Buffer out, ReduceOp op, Stream* stream) {
  constexpr Op kOp = Op::kReduceScatter;
  const core::Group& group = comm.group();
  require_alike(kOp, {"in", in}, {"out", out});
  require_count(kOp, {"in", in}, out.count * group.ranks(), "those of `out` for each rank");
  require_apart_or_at(kOp, {"out", out}, {"in", in}, out.count * group.rank());
  communicate(comm, call_on(kOp, in, op), stream, [=](Backend& backend, const Call& numbered) {
    backend.reduce_scatter(numbered, in, out);
  });
}

void barrier(Communicator& comm, Stream* stream) {
  const Call call{.op = Op::kBarrier, .device = stream ? stream->device() : Device::kHost};
  communicate(comm, call, stream,
              [](Backend& backend, const Call& numbered) { backend.barrier(numbered); });
}

}  // namespace weft
