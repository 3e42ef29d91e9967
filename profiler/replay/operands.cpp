#include "profiler/replay/operands.h"

#include "profiler/bench/patterns.h"
#include "weft/collectives.h"

namespace weft::replay {
namespace {

bool reduces_in_place(Op op) {
  return op == Op::kAllReduce || op == Op::kAllReduceCoalesced || op == Op::kReduce;
}

bool works_in_place(Op op) { return reduces_in_place(op) || op == Op::kBroadcast; }
bool is_all_to_all(Op op) { return op == Op::kAllToAll || op == Op::kAllToAllSingle; }

std::size_t padded_bytes(std::int64_t elements, DType dtype) {
  constexpr std::size_t kAlignment = 256;  // As cudaMalloc's.
  return (elements * size_of(dtype) + kAlignment - 1) / kAlignment * kAlignment;
}

template <typename Part>
void cut_into(std::vector<Part>& parts, Buffer whole, const std::vector<std::int64_t>& counts) {
  parts.clear();
  std::size_t first = 0;
  for (const std::int64_t count : counts) {
    parts.push_back(whole.slice(first, count));
    first += count;
  }
}

bench::Pattern pattern_of(const Trial& trial) {
  const Signature& signature = *trial.signature;
  const bool reduces = reduces_in_place(signature.op) || signature.op == Op::kReduceScatter;
  return {signature.dtype, trial.ranks, reduces ? std::optional(signature.reduce_op) : std::nullopt,
          trial.seed};
}

// Each receiver gets a stretch of the sender's pattern to itself, so that a misdelivery shows.
std::size_t stretch_for(int receiver) { return static_cast<std::size_t>(receiver) << 34U; }

void fill_input(const Trial& trial, Buffer in) {
  const Signature& signature = *trial.signature;
  const bench::Pattern pattern = pattern_of(trial);
  if (is_all_to_all(signature.op)) {
    std::vector<Buffer> parts;
    cut_into(parts, in, signature.in_parts);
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

void Caller::call(const Signature& signature, const Operands& operands) {
  const auto& [in, out] = operands;
  switch (signature.op) {
    case Op::kAllReduce:
      return all_reduce(comm_, in, out, {.op = signature.reduce_op});
    case Op::kAllGather:
      return all_gather(comm_, in, out);
    case Op::kReduceScatter:
      return reduce_scatter(comm_, in, out, signature.reduce_op);
    case Op::kBroadcast:
      return broadcast(comm_, in, out, signature.peer);
    case Op::kReduce:
      return reduce(comm_, in, out, signature.peer, signature.reduce_op);
    case Op::kSend:
      return send(comm_, in, signature.peer);
    case Op::kRecv:
      return recv(comm_, out, signature.peer);
    case Op::kBarrier:
      return barrier(comm_);
    case Op::kAllReduceCoalesced:
    case Op::kAllToAll:
    case Op::kAllToAllSingle:
      return call_with_lists(signature, operands);
  }
}

void Caller::call_with_lists(const Signature& signature, const Operands& operands) {
  if (signature.op == Op::kAllToAllSingle) {
    in_rows_.assign(signature.in_parts.begin(), signature.in_parts.end());
    out_rows_.assign(signature.out_parts.begin(), signature.out_parts.end());
    return all_to_all_single(comm_, operands.in, operands.out, {in_rows_, out_rows_});
  }
  cut_into(ins_, operands.in, signature.in_parts);
  if (signature.op == Op::kAllToAll) {
    cut_into(outs_, operands.out, signature.out_parts);
    return all_to_all(comm_, ins_, outs_);
  }
  cut_into(outs_, operands.out, signature.in_parts);
  all_reduce_coalesced(comm_, ins_, outs_, signature.reduce_op);
}

void Caller::add_message(const Signature& signature, const Operands& operands) {
  if (signature.op == Op::kSend) {
    sends_.push_back({operands.in, signature.peer});
  } else {
    recvs_.push_back({operands.out, signature.peer});
  }
}

void Caller::exchange() {
  send_recv(comm_, sends_, recvs_);
  sends_.clear();
  recvs_.clear();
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
