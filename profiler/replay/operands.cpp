#include "profiler/replay/operands.h"

#include <algorithm>

#include "profiler/bench/patterns.h"
#include "weft/collectives.h"
#include "weft/point_to_point.h"

namespace weft::replay {
namespace {

bool works_in_place(Op op) {
  return (reduces(op) && op != Op::kReduceScatter) || op == Op::kBroadcast;
}

std::size_t padded_bytes(std::int64_t elements, DType dtype) {
  constexpr std::size_t kAlignment = 256;  // As cudaMalloc's.
  return (elements * size_of(dtype) + kAlignment - 1) / kAlignment * kAlignment;
}

// As in the job, equal parts are not spelled out.
std::vector<std::size_t> rows_of(const std::vector<std::int64_t>& parts) {
  if (std::equal(parts.begin() + 1, parts.end(), parts.begin())) return {};
  return {parts.begin(), parts.end()};
}

BoundCall bind_lists(Communicator& comm, const Signature& signature, const Operands& operands) {
  std::vector<ConstBuffer> ins;
  std::vector<Buffer> outs;
  bench::cut_into(ins, operands.in, signature.in_parts);
  bench::cut_into(outs, operands.out, signature.out_parts);
  if (signature.op == Op::kAllToAll) return [&comm, ins, outs] { all_to_all(comm, ins, outs); };
  return
      [&comm, ins, outs, op = signature.reduce_op] { all_reduce_coalesced(comm, ins, outs, op); };
}

BoundCall bind_one(Communicator& comm, const Signature& signature, const Operands& operands) {
  const Buffer in = operands.in;
  const Buffer out = operands.out;
  const ReduceOp op = signature.reduce_op;
  const int peer = signature.peer;
  switch (signature.op) {
    case Op::kAllReduce:
      return [&comm, in, op] { all_reduce(comm, in, in, AllReduceOptions{.op = op}); };
    case Op::kAllGather:
      return [&comm, in, out] { all_gather(comm, in, out); };
    case Op::kReduceScatter:
      return [&comm, in, out, op] { reduce_scatter(comm, in, out, op); };
    case Op::kAllToAllSingle:
      return [&comm, in, out, sent = rows_of(signature.in_parts),
              received = rows_of(signature.out_parts)] {
        all_to_all_single(comm, in, out, {sent, received});
      };
    case Op::kBroadcast:
      return [&comm, in, peer] { broadcast(comm, in, in, peer); };
    case Op::kReduce:
      return [&comm, in, peer, op] { reduce(comm, in, in, peer, op); };
    case Op::kSend:
      return [&comm, in, peer] { send(comm, in, peer); };
    case Op::kRecv:
      return [&comm, out, peer] { recv(comm, out, peer); };
    case Op::kBarrier:
      return [&comm] { barrier(comm); };
    case Op::kAllReduceCoalesced:
    case Op::kAllToAll:
      break;
  }
  return bind_lists(comm, signature, operands);
}

bench::Pattern pattern_of(const Trial& trial) {
  const Signature& signature = *trial.signature;
  return {signature.dtype, trial.ranks,
          reduces(signature.op) ? std::optional(signature.reduce_op) : std::nullopt, trial.seed};
}

// Each receiver gets a stretch of the sender's pattern to itself, so that a misdelivery shows.
std::size_t stretch_for(int receiver) { return static_cast<std::size_t>(receiver) << 34U; }

void fill_input(const Trial& trial, Buffer in) {
  const Signature& signature = *trial.signature;
  const bench::Pattern pattern = pattern_of(trial);
  if (is_all_to_all(signature.op)) {
    std::vector<Buffer> parts;
    bench::cut_into(parts, in, signature.in_parts);
    for (int peer = 0; peer < trial.ranks; ++peer) {
      pattern.fill(parts[peer], trial.rank, stretch_for(peer));
    }
  } else {
    pattern.fill(in, trial.rank, signature.op == Op::kSend ? stretch_for(signature.peer) : 0);
  }
}

std::int64_t wrong_in_parts(const Trial& trial, ConstBuffer out) {
  const Signature& signature = *trial.signature;
  const bench::Pattern pattern = pattern_of(trial);
  const bool gathers = signature.op == Op::kAllGather;
  std::int64_t wrong = 0;
  std::size_t first = 0;
  for (int peer = 0; peer < trial.ranks; ++peer) {
    const std::size_t count = gathers ? signature.in_elems : signature.out_parts[peer];
    wrong +=
        pattern.wrong_in_copy(out.slice(first, count), peer, gathers ? 0 : stretch_for(trial.rank));
    first += count;
  }
  return wrong;
}

std::int64_t wrong_in_output(const Trial& trial, ConstBuffer out) {
  const Signature& signature = *trial.signature;
  const bench::Pattern pattern = pattern_of(trial);
  switch (signature.op) {
    case Op::kAllReduce:
    case Op::kAllReduceCoalesced:
      return pattern.wrong_in_reduction(out);
    case Op::kReduce:
      return trial.rank == signature.peer ? pattern.wrong_in_reduction(out)
                                          : pattern.wrong_in_copy(out, trial.rank);
    case Op::kReduceScatter:
      return pattern.wrong_in_reduction(out, trial.rank * out.count);
    case Op::kAllGather:
    case Op::kAllToAll:
    case Op::kAllToAllSingle:
      return wrong_in_parts(trial, out);
    case Op::kBroadcast:
      return pattern.wrong_in_copy(out, signature.peer);
    case Op::kRecv:
      return pattern.wrong_in_copy(out, signature.peer, stretch_for(trial.rank));
    case Op::kSend:
    case Op::kBarrier:
      break;
  }
  return 0;
}

}  // namespace

std::size_t room_for(const Signature& signature) {
  return padded_bytes(signature.in_elems, signature.dtype) +
         (works_in_place(signature.op) ? 0 : padded_bytes(signature.out_elems, signature.dtype));
}

Operands operands_at(const bench::Region& arena, std::size_t offset, const Signature& signature) {
  const Buffer in = arena.view(signature.dtype, signature.in_elems, offset);
  if (works_in_place(signature.op)) return {in, in};
  offset += padded_bytes(signature.in_elems, signature.dtype);
  return {in, arena.view(signature.dtype, signature.out_elems, offset)};
}

BoundCall bind_call(Communicator& comm, std::span<const Signature* const> signatures,
                    const bench::Region& arena, std::size_t offset) {
  if (signatures.size() == 1) {
    return bind_one(comm, *signatures[0], operands_at(arena, offset, *signatures[0]));
  }
  std::vector<Send> sends;
  std::vector<Recv> recvs;
  for (const Signature* message : signatures) {
    const Operands operands = operands_at(arena, offset, *message);
    if (message->op == Op::kSend) {
      sends.push_back({operands.in, message->peer});
    } else {
      recvs.push_back({operands.out, message->peer});
    }
    offset += room_for(*message);
  }
  return [&comm, sends, recvs] { send_recv(comm, sends, recvs); };
}

void prepare(bench::Memory& memory, const Trial& trial) {
  const Signature& signature = *trial.signature;
  const bool only_listens = signature.op == Op::kBroadcast && trial.rank != signature.peer;
  if (only_listens || !works_in_place(signature.op)) memory.spoil(trial.operands.out);
  if (!only_listens) memory.write(trial.operands.in, [&](Buffer in) { fill_input(trial, in); });
}

std::int64_t count_wrong(const bench::Memory& memory, const Trial& trial) {
  return memory.inspect(trial.operands.out,
                        [&](ConstBuffer out) { return wrong_in_output(trial, out); });
}

}  // namespace weft::replay
