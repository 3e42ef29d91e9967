#pragma once

#include <condition_variable>
#include <mutex>

namespace weft::core {

/// Whether a fused op's main stream needs its core, which the side stream often shares.
class ComputeState {
 public:
  void set_busy(bool is_busy) {
    const std::lock_guard lock(mutex_);
    is_busy_ = is_busy;
    if (!is_busy) idle_.notify_all();
  }

  /// Returns false, and at once, if the main stream has nothing to do but wait.
  bool sleep_while_busy(std::chrono::microseconds longest) {
    std::unique_lock lock(mutex_);
    return !idle_.wait_for(lock, longest, [this] { return !is_busy_; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable idle_;
  bool is_busy_ = true;
};

}  // namespace weft::core
