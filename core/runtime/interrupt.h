#pragma once

#include <atomic>

#include "core/runtime/call_info.h"

namespace weft::core {

/// Set by weft::interrupt().
inline std::atomic<bool> interrupted = false;

inline void check_interrupt(const CallInfo& call) {
  if (interrupted.load(std::memory_order_relaxed)) {
    throw call_error(call, ErrorCode::kAborted, "interrupted.");
  }
}

}  // namespace weft::core
