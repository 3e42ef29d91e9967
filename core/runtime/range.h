#pragma once

#include <atomic>

#include "core/runtime/call_info.h"
#include "weft/nvtx_payload.h"

namespace weft::core {

/// A bit for each who may want the ranges: an NVTX tool, and the observer.
extern std::atomic<std::uint8_t> range_listeners;

inline bool maybe_annotating() { return range_listeners.load(std::memory_order_relaxed) != 0; }

/// A part of a call.
struct Piece {
  const char* name = "";
  nvtx::Category category = nvtx::Category::kCall;
  std::int64_t bytes = -1;
  int peer = -1;
  int chunk = -1;
};

/// An NVTX range over a scope. For a GPU call the scope only queues work, so it is always a kCall.
class Range {
 public:
  /// The call as a whole.
  Range(const CallInfo& call, nvtx::Category category)
      : told_(maybe_annotating() ? push(call, {name_of(call.op), category, call.bytes, call.peer})
                                 : 0) {}
  Range(const CallInfo& call, const Piece& piece)
      : told_(maybe_annotating() ? push(call, piece) : 0) {}
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range() {
    if (told_ != 0) pop(told_);
  }

 private:
  static std::uint8_t push(const CallInfo& call, const Piece& piece);
  static void pop(std::uint8_t told);

  std::uint8_t told_;  // Bits of range_listeners.
};

/// Leaves a note in the trace, even while annotations are silenced.
void mark(const CallInfo& call, const std::string& text);

}  // namespace weft::core
