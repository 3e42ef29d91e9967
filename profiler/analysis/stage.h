#pragma once

#include <atomic>
#include <mutex>
#include <optional>

namespace weft::analysis {

/// A result that is worked out when it is first asked for, by one thread while the others wait.
/// If that throws, the next to ask tries again.
template <typename Result>
class Stage {
 public:
  template <typename Make>
  const Result& get(const Make& make) const {
    if (!is_ready_.load(std::memory_order_acquire)) {
      const std::lock_guard lock(mutex_);
      if (!result_) result_.emplace(make());
      is_ready_.store(true, std::memory_order_release);
    }
    return *result_;
  }

  // For the next two, no other thread may be using the result.

  /// It must have been asked for.
  Result& result() { return result_.value(); }
  void forget() {
    is_ready_ = false;
    result_.reset();
  }

 private:
  mutable std::mutex mutex_;
  mutable std::atomic<bool> is_ready_ = false;
  mutable std::optional<Result> result_;
};

}  // namespace weft::analysis
