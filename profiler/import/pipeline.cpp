#include "profiler/import/pipeline.h"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <map>
#include <mutex>
#include <utility>

#include "profiler/system/threads.h"

namespace weft::readers {
namespace {

/// A thread may work ahead of one that is slow, but each step that waits holds its memory.
constexpr std::size_t kStepsPerThread = 3;

class Pipeline {
 public:
  Pipeline(std::size_t threads, const std::function<ParallelStep()>& next)
      : next_(&next), window_(threads * kStepsPerThread) {}

  void work() {
    while (true) {
      std::unique_lock reading(next_mutex_);
      if (exhausted_ || !wait_for_room()) return;
      const std::size_t place = started_++;
      OrderedStep rest;
      try {
        exhausted_ = true;  // Stays so if `next` throws.
        const ParallelStep step = (*next_)();
        if (!step) return;
        exhausted_ = false;
        reading.unlock();
        rest = step();
      } catch (...) {
        rest = [error = std::current_exception()] { std::rethrow_exception(error); };
      }
      finish(place, std::move(rest));
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  bool wait_for_room() {
    std::unique_lock lock(mutex_);
    room_.wait(lock, [this] { return error_ || started_ - finished_ < window_; });
    return !error_;
  }

  /// Whoever finds the step that is due runs it. It leaves `ready_` before `finished_` moves on,
  /// so no two run at once.
  void finish(std::size_t place, OrderedStep rest) {
    std::unique_lock lock(mutex_);
    ready_.emplace(place, std::move(rest));
    while (!error_ && ready_.contains(finished_)) {
      const auto due = ready_.extract(finished_);
      lock.unlock();
      std::exception_ptr error;
      try {
        due.mapped()();
      } catch (...) {
        error = std::current_exception();
      }
      lock.lock();
      error_ = error;
      ++finished_;
      room_.notify_all();
    }
  }

  const std::function<ParallelStep()>* next_;
  std::size_t window_;

  std::mutex next_mutex_;
  std::size_t started_ = 0;
  bool exhausted_ = false;

  std::mutex mutex_;
  std::condition_variable room_;
  std::map<std::size_t, OrderedStep> ready_;
  std::size_t finished_ = 0;
  std::exception_ptr error_;
};

}  // namespace

void run_pipeline(std::size_t threads, const std::function<ParallelStep()>& next) {
  threads = std::max<std::size_t>(threads, 1);
  Pipeline pipeline(threads, next);
  system::run_on_threads(threads, [&pipeline] { pipeline.work(); });
  pipeline.rethrow();
}

}  // namespace weft::readers
