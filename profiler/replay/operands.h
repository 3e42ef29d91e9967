#pragma once

#include <functional>
#include <span>

#include "profiler/job/collectives.h"
#include "profiler/replay/plan/plan.h"

/// From a call of the plan to the library's arguments.
namespace weft::replay {

/// The bytes that a call's buffers take, padded so that what follows is aligned. As in PyTorch,
/// all-reduces, broadcast and reduce work in place.
std::size_t room_for(const Signature& signature);
job::Operands operands_at(const job::Region& arena, std::size_t offset, const Signature& signature);

/// A blocking call of the library, with its arguments worked out.
using BoundCall = std::function<void()>;

/// Several operands are the messages of one send_recv(). Keep `comm` alive.
BoundCall bind_call(Communicator& comm, std::span<const job::Operands> operands);

}  // namespace weft::replay
