#pragma once

#include <atomic>

#include "core/runtime/call_info.h"
#include "weft/nvtx_payload.h"

namespace weft::core {

/// False once it is known that no tool listens, and while annotations are silenced.
extern std::atomic<bool> maybe_annotating;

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
      : pushed_(maybe_annotating.load(std::memory_order_relaxed) &&
                push(call, {name_of(call.op), category, call.bytes, call.peer})) {}
  Range(const CallInfo& call, const Piece& piece)
      : pushed_(maybe_annotating.load(std::memory_order_relaxed) && push(call, piece)) {}
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range() {
    if (pushed_) pop();
  }

 private:
  static bool push(const CallInfo& call, const Piece& piece);
  static void pop();

  bool pushed_;
};

/// Leaves a note in the trace, even while annotations are silenced.
void mark(const CallInfo& call, const std::string& text);

}  // namespace weft::core
