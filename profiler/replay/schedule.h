#pragma once

#include <span>
#include <vector>

#include "profiler/job/collectives.h"
#include "profiler/replay/plan/plan.h"

/// All that a rank would decide while it replays, decided beforehand: when to wait, and where each
/// call's buffers lie.
namespace weft::replay {

/// With this many asynchronous calls unfinished, a rank waits for the oldest, so that its memory
/// does not grow with the trace.
inline constexpr std::size_t kMostInFlight = 64;

struct Action {
  enum class Kind : std::uint8_t {
    kCall,   ///< Blocking. Nothing is in flight on its queue.
    kQueue,  ///< On its queue's thread.
    kWait,   ///< For the oldest call of a queue, which it repeats.
    kGap,    ///< The one before call `first`.
    kStep,   ///< Call `first` begins a step, or lies outside them.
  };

  Kind kind = Kind::kCall;
  std::uint32_t queue = 0;  ///< A queue runs its calls in order.
  std::uint32_t first = 0;
  std::uint32_t count = 1;  ///< More than 1 for the messages of one send_recv().
  std::size_t offset = 0;   ///< In the arena, where their buffers follow each other.
  std::size_t bytes = 0;
};

struct Schedule {
  std::vector<Action> actions;
  std::size_t arena_bytes = 0;
};

struct ScheduleOptions {
  bool gaps = false;
  bool one_queue = false;  ///< Instead of one for each group.
};

Schedule make_schedule(std::span<const Signature> signatures, std::span<const PlannedCall> calls,
                       const ScheduleOptions& options);

/// The bytes that a call's buffers take, padded so that what follows is aligned. As in PyTorch,
/// all-reduces, broadcast and reduce work in place.
std::size_t room_for(const Signature& signature);
job::Operands operands_at(const job::Region& arena, std::size_t offset, const Signature& signature);

}  // namespace weft::replay
