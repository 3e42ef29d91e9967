#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/ops/communicate.h"
#include "core/ops/footprint.h"
#include "core/runtime/arguments.h"
#include "core/runtime/range.h"

namespace weft {
namespace core {
namespace {

struct AllToAllJob {
  std::vector<ConstBuffer> ins;
  std::vector<Buffer> outs;
  bool in_place = false;

  void operator()(Workspace& workspace, const CallInfo& call) const {
    // A mismatch like any other pair's, and not a refusal, so that the other ranks stop too.
    if (ins[call.rank].count != outs[call.rank].count) {
      throw split_error(call, call.rank, ins[call.rank].count, call.rank, outs[call.rank].count);
    }
    mark_splits(call);
    if (in_place) {
      workspace.backend().all_to_all(call, set_aside(workspace, call, ins), outs);
    } else {
      workspace.backend().all_to_all(call, ins, outs);
    }
  }

  /// A payload has a fixed size, so uneven splits take a mark for each peer.
  void mark_splits(const CallInfo& call) const {
    const auto is_even = [&](const auto& part) { return part.count == ins[0].count; };
    if (!maybe_annotating() ||
        (std::ranges::all_of(ins, is_even) && std::ranges::all_of(outs, is_even))) {
      return;
    }
    CallInfo part = call;
    for (part.peer = 0; part.peer < call.ranks; ++part.peer) {
      part.bytes = static_cast<std::int64_t>(ins[part.peer].bytes());
      mark(part, "in_split");
      part.bytes = static_cast<std::int64_t>(outs[part.peer].bytes());
      mark(part, "out_split");
    }
  }
};

void submit_all_to_all(Communicator& comm, Op op, AllToAllJob job, Stream* stream) {
  std::size_t sent = 0;
  std::size_t received = 0;
  for (const ConstBuffer& in : job.ins) sent += in.bytes();
  for (const Buffer& out : job.outs) received += out.bytes();
  CallInfo call = call_on(op, job.ins[0]);
  call.bytes = static_cast<std::int64_t>(std::max(sent, received));
  communicate(comm, call, stream, std::move(job));
}

template <typename Void>
std::vector<BasicBuffer<Void>> cut(const char* name, BasicBuffer<Void> whole, const char* rows_name,
                                   std::span<const std::size_t> rows, std::size_t row_elements,
                                   int ranks) {
  constexpr Op kOp = Op::kAllToAllSingle;
  if (rows.empty() && whole.count > 0 &&
      (row_elements == 0 || row_elements > whole.count ||
       whole.count % (row_elements * ranks) != 0)) {
    refuse(kOp, fmt::format("`{}` has {} elements, which are not equal parts for {} ranks in rows "
                            "of {}. Pass `{}`.",
                            name, whole.count, ranks, row_elements, rows_name));
  }
  if (!rows.empty()) require_entry_per_rank(kOp, rows_name, rows.size(), ranks);
  std::vector<BasicBuffer<Void>> parts(ranks);
  std::size_t used = 0;
  for (int peer = 0; peer < ranks; ++peer) {
    std::size_t count = whole.count / ranks;
    const bool too_many = !rows.empty() && __builtin_mul_overflow(rows[peer], row_elements, &count);
    if (too_many || count > whole.count - used) break;
    parts[peer] = whole.slice(used, count);
    used += count;
    if (peer + 1 == ranks && used == whole.count) return parts;
  }
  refuse(kOp, fmt::format("`{}` adds up to {} rows of {} elements, but `{}` has {} elements.",
                          rows_name, std::accumulate(rows.begin(), rows.end(), std::size_t{0}),
                          row_elements, name, whole.count));
}

}  // namespace
}  // namespace core

void all_to_all(Communicator& comm, std::span<const ConstBuffer> ins, std::span<const Buffer> outs,
                Stream* stream) {
  constexpr core::Op kOp = core::Op::kAllToAll;
  core::require_entry_per_rank(kOp, "ins", ins.size(), comm.size());
  core::require_entry_per_rank(kOp, "outs", outs.size(), comm.size());
  for (std::size_t peer = 0; peer < ins.size(); ++peer) {
    require_alike(kOp, {"ins[0]", ins[0]}, {"another of ins", ins[peer]});
    require_alike(kOp, {"ins[0]", ins[0]}, {"one of outs", outs[peer]});
  }
  const bool in_place = core::Footprint(kOp, outs).overlaps_any(ins);
  core::submit_all_to_all(comm, kOp,
                          {{ins.begin(), ins.end()}, {outs.begin(), outs.end()}, in_place}, stream);
}

void all_to_all_single(Communicator& comm, ConstBuffer in, Buffer out, const Splits& splits,
                       Stream* stream) {
  constexpr core::Op kOp = core::Op::kAllToAllSingle;
  require_alike(kOp, {"in", in}, {"out", out});
  const int ranks = comm.group().ranks();
  core::submit_all_to_all(
      comm, kOp,
      {core::cut("in", in, "in_rows", splits.in_rows, splits.row_elements, ranks),
       core::cut("out", out, "out_rows", splits.out_rows, splits.row_elements, ranks),
       core::overlap(in, out)},
      stream);
}

}  // namespace weft
