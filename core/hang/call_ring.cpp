#include "core/hang/call_ring.h"

namespace weft::core {

std::vector<LoggedCall> CallRing::read() const {
  std::vector<LoggedCall> calls;
  const std::uint64_t end = count_;
  for (std::uint64_t index = end - std::min<std::uint64_t>(end, kCalls); index < end; ++index) {
    const Slot& slot = slots_[index % kCalls];
    LoggedCall logged{unpack_kind(slot.kind), slot.turn, slot.order, slot.created_ns};
    logged.call.device = slot.device;
    logged.call.bytes = slot.bytes;
    logged.call.detail = slot.detail;
    logged.call.sequence = slot.sequence;
    if (count_ - index < kCalls) {
      calls.push_back(logged);
    } else {
      calls.clear();  // The writer has come round to this slot.
    }
  }
  return calls;
}

}  // namespace weft::core
