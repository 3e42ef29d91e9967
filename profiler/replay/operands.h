#pragma once

#include <functional>
#include <span>

#include "profiler/bench/memory.h"
#include "profiler/replay/plan/plan.h"

/// What a call reads and writes, and what it should leave there.
namespace weft::replay {

/// A call's buffers. As in PyTorch, all-reduces, broadcast and reduce work in place.
struct Operands {
  Buffer in;
  Buffer out;
};

/// The bytes that both take, padded so that what follows is aligned.
std::size_t room_for(const Signature& signature);
Operands operands_at(const bench::Region& arena, std::size_t offset, const Signature& signature);

/// A blocking call of the library, with its arguments worked out.
using BoundCall = std::function<void()>;

/// Several signatures are the messages of one send_recv(), whose buffers follow each other from
/// `offset`. Keep `comm` alive.
BoundCall bind_call(Communicator& comm, std::span<const Signature* const> signatures,
                    const bench::Region& arena, std::size_t offset);

/// One call as one member of its group sees it. All that take part use the same seed.
struct Trial {
  const Signature* signature = nullptr;
  Operands operands;
  int rank = 0;
  int ranks = 1;
  std::uint64_t seed = 0;
};

/// Writes the inputs, and spoils the output.
void prepare(bench::Memory& memory, const Trial& trial);
/// Elements of the output that are wrong, after prepare() and the call.
std::int64_t count_wrong(const bench::Memory& memory, const Trial& trial);

}  // namespace weft::replay
