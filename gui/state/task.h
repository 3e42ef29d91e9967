#pragma once

#include <chrono>
#include <future>
#include <mutex>
#include <thread>

#include "storage/model/progress.h"
#include "weft/error.h"

namespace weft::gui {

/// Work on a thread of its own. Destroying the Task asks the work to stop, and waits until it has.
template <typename Result>
class Task {
 public:
  struct Status {
    std::string activity = "Opening";
    double fraction = 0;
  };
  /// Its Progress sets status(), and throws Error(kAborted) once the token asks to stop.
  using Work = std::function<Result(const std::stop_token&, const model::Progress&)>;

  explicit Task(Work work) {
    std::packaged_task<Result(std::stop_token)> task(
        [this, work = std::move(work)](const std::stop_token& stop) {
          return work(stop, [&](std::string_view activity, double fraction) {
            if (stop.stop_requested()) throw Error(ErrorCode::kAborted, "it was cancelled.");
            const std::lock_guard lock(mutex_);
            status_ = {std::string(activity), fraction};
          });
        });
    result_ = task.get_future();
    thread_ = std::jthread(std::move(task));
  }

  Status status() const {
    const std::lock_guard lock(mutex_);
    return status_;
  }
  bool is_done(std::chrono::milliseconds timeout = {}) const {
    return result_.wait_for(timeout) == std::future_status::ready;
  }
  /// Asks the work to stop, and does not wait for it.
  void cancel() { thread_.request_stop(); }
  bool is_cancelled() const { return thread_.get_stop_token().stop_requested(); }
  void wait() const { result_.wait(); }
  /// Waits for it, or throws what the work threw.
  const Result& result() const { return result_.get(); }

 private:
  mutable std::mutex mutex_;
  Status status_;
  std::shared_future<Result> result_;
  std::jthread thread_;  // Last, so that it joins while the others live.
};

}  // namespace weft::gui
