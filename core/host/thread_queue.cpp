#include "core/host/thread_queue.h"

#include <fmt/format.h>

#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "weft/annotations.h"
#include "weft/error.h"

namespace weft::core {
namespace {

// One of the two.
struct Task {
  std::function<void()> work;
  std::function<void(std::exception_ptr)> callback;
};

// Shared with the markers, which may outlive the stream.
struct Backlog {
  std::string name;
  std::chrono::milliseconds timeout{};
  std::mutex mutex;
  std::condition_variable arrived;
  std::condition_variable progressed;
  std::deque<Task> tasks;
  std::uint64_t queued = 0;
  std::uint64_t finished = 0;
  std::uint64_t succeeded = 0;
  std::exception_ptr error;
  bool closing = false;
};

class ThreadMarker final : public Marker {
 public:
  ThreadMarker(std::shared_ptr<Backlog> backlog, std::uint64_t position)
      : backlog_(std::move(backlog)), position_(position) {}

  bool wait_for(std::chrono::nanoseconds patience) override {
    Backlog& backlog = *backlog_;
    std::unique_lock lock(backlog.mutex);
    const auto end = std::chrono::steady_clock::now() + patience;
    while (backlog.finished < position_) {
      const auto now = std::chrono::steady_clock::now();
      if (!deadline_ || backlog.finished != seen_) deadline_ = now + backlog.timeout;
      seen_ = backlog.finished;
      if (now >= *deadline_) {
        deadline_.reset();
        throw Error(ErrorCode::kTimeout,
                    fmt::format("stream '{}' has finished nothing for {} ms. Look for a task that "
                                "never returns, or give the stream a longer timeout.",
                                backlog.name, backlog.timeout.count()));
      }
      if (now >= end) return false;
      const auto wake = std::min(end, *deadline_);
      backlog.progressed.wait_until(lock, wake);
    }
    if (backlog.succeeded < position_) std::rethrow_exception(backlog.error);
    return true;
  }

 private:
  std::shared_ptr<Backlog> backlog_;
  std::uint64_t position_;
  // Kept between waits, so that a caller who polls meets the deadline too.
  std::optional<std::chrono::steady_clock::time_point> deadline_;
  std::uint64_t seen_ = 0;
};

void work_through(Backlog& backlog) {
  name_thread(backlog.name.c_str());
  std::exception_ptr error;
  std::unique_lock lock(backlog.mutex);
  while (true) {
    backlog.arrived.wait(lock, [&] { return backlog.closing || !backlog.tasks.empty(); });
    if (backlog.tasks.empty()) return;
    auto task = std::move(backlog.tasks.front());
    backlog.tasks.pop_front();
    lock.unlock();
    try {
      if (task.callback) {
        task.callback(error);
      } else if (!error) {
        task.work();
      }
    } catch (...) {
      if (!error) error = std::current_exception();
    }
    task = {};  // What it holds is released before anyone learns that it has finished.
    lock.lock();
    backlog.error = error;
    ++backlog.finished;
    if (!error) ++backlog.succeeded;
    backlog.progressed.notify_all();
  }
}

// The program's signals are for its own threads, which may block them later and use sigwait.
// Faults and profilers' timers belong to the thread that caused them.
std::thread start_without_signals(Backlog& backlog) {
  struct Mask {
    sigset_t callers{};
    ~Mask() { pthread_sigmask(SIG_SETMASK, &callers, nullptr); }
  } mask;
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF}) {
    sigdelset(&blocked, own);
  }
  pthread_sigmask(SIG_BLOCK, &blocked, &mask.callers);
  return std::thread(work_through, std::ref(backlog));
}

class ThreadQueue final : public Queue {
 public:
  ThreadQueue(const std::string& name, std::chrono::milliseconds timeout) {
    backlog_->name = name;
    backlog_->timeout = timeout;
    thread_ = start_without_signals(*backlog_);
  }
  ThreadQueue(const ThreadQueue&) = delete;
  ThreadQueue& operator=(const ThreadQueue&) = delete;

  ~ThreadQueue() override {
    {
      const std::lock_guard lock(backlog_->mutex);
      backlog_->closing = true;
    }
    backlog_->arrived.notify_one();
    thread_.join();
  }

  Device device() const override { return Device::kHost; }
  void* native() const override { return nullptr; }

  void enqueue(std::function<void()> task) override { push({.work = std::move(task)}); }
  void on_finish(std::function<void(std::exception_ptr)> callback) override {
    push({.callback = std::move(callback)});
  }

  std::shared_ptr<Marker> record() override {
    const std::lock_guard lock(backlog_->mutex);
    return std::make_shared<ThreadMarker>(backlog_, backlog_->queued);
  }

  void wait(const std::shared_ptr<Marker>& marker) override {
    enqueue([marker] { marker->wait_for(kEndlessPatience); });
  }

 private:
  void push(Task task) {
    {
      const std::lock_guard lock(backlog_->mutex);
      backlog_->tasks.push_back(std::move(task));
      ++backlog_->queued;
    }
    backlog_->arrived.notify_one();
  }

  std::shared_ptr<Backlog> backlog_ = std::make_shared<Backlog>();
  std::thread thread_;
};

}  // namespace

std::unique_ptr<Queue> make_thread_queue(const std::string& name,
                                         std::chrono::milliseconds timeout) {
  return std::make_unique<ThreadQueue>(name, timeout);
}

}  // namespace weft::core
