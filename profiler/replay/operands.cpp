#include "profiler/replay/operands.h"

#include <algorithm>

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

}  // namespace

std::size_t room_for(const Signature& signature) {
  return padded_bytes(signature.in_elems, signature.dtype) +
         (works_in_place(signature.op) ? 0 : padded_bytes(signature.out_elems, signature.dtype));
}

job::Operands operands_at(const job::Region& arena, std::size_t offset,
                          const Signature& signature) {
  const job::Collective& collective = job::find_collective(op_name(signature.op));
  // As in the job, equal splits are not spelled out.
  const auto parts_of = [&](const std::vector<std::int64_t>& parts) {
    const bool are_equal = std::ranges::adjacent_find(parts, std::not_equal_to()) == parts.end();
    return std::vector<std::size_t>(
        are_equal && !collective.takes_lists ? parts.end() : parts.begin(), parts.end());
  };
  const Buffer in = arena.view(signature.dtype, signature.in_elems, offset);
  offset += padded_bytes(signature.in_elems, signature.dtype);
  job::Operands operands{.collective = &collective,
                         .in = in,
                         .out = works_in_place(signature.op)
                                    ? in
                                    : arena.view(signature.dtype, signature.out_elems, offset),
                         .reduce_op = signature.reduce_op,
                         .peer = signature.peer,
                         .in_parts = parts_of(signature.in_parts),
                         .out_parts = parts_of(signature.out_parts)};
  operands.cut_lists();
  return operands;
}

BoundCall bind_call(Communicator& comm, std::span<const job::Operands> operands) {
  if (operands.size() == 1)
    return [&comm, of = operands[0]] { of.collective->call(comm, of, nullptr); };
  std::vector<Send> sends;
  std::vector<Recv> recvs;
  for (const job::Operands& message : operands) {
    if (message.collective->flow == job::Flow::kSend) {
      sends.push_back({message.in, message.peer});
    } else {
      recvs.push_back({message.out, message.peer});
    }
  }
  return [&comm, sends, recvs] { send_recv(comm, sends, recvs); };
}

}  // namespace weft::replay
