// A gather is an all-to-all in which only the root receives, and a scatter is the reverse.

#include "core/ops/communicate.h"
#include "core/ops/footprint.h"
#include "core/runtime/arguments.h"

namespace weft {
namespace core {
namespace {

struct RootedJob {
  std::vector<ConstBuffer> ins;
  std::vector<Buffer> outs;

  RootedJob(ConstBuffer like, int ranks)
      : ins(ranks, {nullptr, 0, like.dtype, like.device}),
        outs(ranks, {nullptr, 0, like.dtype, like.device}) {}

  void operator()(Workspace& workspace, const CallInfo& call) const {
    workspace.backend().all_to_all(call, ins, outs);
  }
};

void submit_rooted(Communicator& comm, Op op, ConstBuffer part, int root, RootedJob job,
                   Stream* stream) {
  const int rank = comm.rank();
  if (job.ins[rank].data == job.outs[rank].data) job.ins[rank].count = job.outs[rank].count = 0;
  const Footprint written(op, job.outs);
  for (const ConstBuffer& in : job.ins) {
    if (written.overlaps(in)) refuse_overlap(op, {"in", in}, {"out", {}});
  }
  CallInfo call = call_on(op, part);
  call.bytes *= comm.size();
  call.peer = root;
  communicate(comm, call, stream, std::move(job));
}

template <typename Part>
void require_parts_like(Op op, const Argument& own, const char* name, std::span<const Part> parts,
                        int ranks) {
  require_entry_per_rank(op, name, parts.size(), ranks);
  for (const Part& part : parts) {
    require_alike(op, own, {name, part});
    require_count(op, {name, part}, own.buffer.count, "as many in each as in this rank's part");
  }
}

// Empty, unless this rank is the root.
template <typename Part>
std::vector<Part> parts_at_root(const Communicator& comm, Op op, const Argument& own,
                                const char* name, Part whole, int root) {
  std::vector<Part> parts;
  if (comm.rank() != root) return parts;
  const std::size_t count = own.buffer.count;
  require_alike(op, own, {name, whole});
  require_count(op, {name, whole}, count * comm.size(), "a part for each rank");
  for (int rank = 0; rank < comm.size(); ++rank) parts.push_back(whole.slice(rank * count, count));
  return parts;
}

}  // namespace
}  // namespace core

void gather_list(Communicator& comm, ConstBuffer in, std::span<const Buffer> outs, int root,
                 Stream* stream) {
  constexpr core::Op kOp = core::Op::kGather;
  require_rank(kOp, "root", root, comm.size());
  require_alike(kOp, {"in", in}, {"in", in});
  core::RootedJob job(in, comm.size());
  job.ins[root] = in;
  if (comm.rank() == root) {
    core::require_parts_like(kOp, {"in", in}, "outs", outs, comm.size());
    job.outs.assign(outs.begin(), outs.end());
  }
  core::submit_rooted(comm, kOp, in, root, std::move(job), stream);
}

void scatter_list(Communicator& comm, std::span<const ConstBuffer> ins, Buffer out, int root,
                  Stream* stream) {
  constexpr core::Op kOp = core::Op::kScatter;
  require_rank(kOp, "root", root, comm.size());
  require_alike(kOp, {"out", out}, {"out", out});
  core::RootedJob job(out, comm.size());
  job.outs[root] = out;
  if (comm.rank() == root) {
    core::require_parts_like(kOp, {"out", out}, "ins", ins, comm.size());
    job.ins.assign(ins.begin(), ins.end());
  }
  core::submit_rooted(comm, kOp, out, root, std::move(job), stream);
}

void gather(Communicator& comm, ConstBuffer in, Buffer out, int root, Stream* stream) {
  const auto outs = core::parts_at_root(comm, core::Op::kGather, {"in", in}, "out", out, root);
  gather_list(comm, in, outs, root, stream);
}

void scatter(Communicator& comm, ConstBuffer in, Buffer out, int root, Stream* stream) {
  const auto ins = core::parts_at_root(comm, core::Op::kScatter, {"out", out}, "in", in, root);
  scatter_list(comm, ins, out, root, stream);
}

}  // namespace weft
