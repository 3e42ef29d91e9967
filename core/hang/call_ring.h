#pragma once

#include <atomic>
#include <ctime>
#include <vector>

#include "core/runtime/call_info.h"

namespace weft::core {

/// A call as it was made. A batch of messages has one for each message.
struct LoggedCall {
  enum class State : std::uint8_t { kScheduled, kStarted, kCompleted };

  CallInfo call;
  std::uint64_t turn = 0;   ///< Among the group's calls for that device.
  std::uint64_t order = 0;  ///< Among the rank's calls in all groups.
  std::int64_t created_ns = 0;
  State state = State::kScheduled;
};

/// The latest calls of a group. One thread at a time adds to it; any may read it meanwhile.
class CallRing {
 public:
  /// Enough for the calls that a host may have queued on a GPU that is stuck.
  static constexpr std::size_t kCalls = 1024;

  void add(const CallInfo& call, std::uint64_t turn, std::uint64_t order) {
    timespec now{};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);  // The precise clock costs several times as much.
    const std::uint64_t count = count_.load(std::memory_order_relaxed);
    Slot& slot = slots_[count % kCalls];
    // A reader that sees one of these also sees the count that tells it of the overwriting.
    constexpr auto kOrder = std::memory_order_release;
    slot.kind.store(pack_kind(call), kOrder);
    slot.bytes.store(call.bytes, kOrder);
    slot.detail.store(call.detail, kOrder);
    slot.sequence.store(call.sequence, kOrder);
    slot.turn.store(turn, kOrder);
    slot.order.store(order, kOrder);
    slot.created_ns.store(now.tv_sec * 1'000'000'000 + now.tv_nsec, kOrder);
    slot.device.store(call.device, kOrder);
    count_.store(count + 1, kOrder);
  }

  /// Oldest first, and all kScheduled.
  std::vector<LoggedCall> read() const;

 private:
  struct alignas(64) Slot {
    std::atomic<std::uint64_t> kind, detail, sequence, turn, order;
    std::atomic<std::int64_t> bytes, created_ns;
    std::atomic<Device> device;
  };

  std::vector<Slot> slots_ = std::vector<Slot>(kCalls);
  std::atomic<std::uint64_t> count_ = 0;
};

}  // namespace weft::core
