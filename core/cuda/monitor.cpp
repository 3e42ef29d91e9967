#include "core/cuda/monitor.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <thread>

#include "core/hang/rank_dump.h"
#include "core/runtime/interrupt.h"
#include "core/runtime/queue.h"

namespace weft::core::cuda {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Asking the driver costs about as much as a launch, so ended calls are retired in batches.
constexpr std::size_t kRetireFrom = 64;
// Kernels with a deadline of their own know better whom they wait for, so they speak first.
constexpr auto kGrace = 500ms;
constexpr auto kCheckPeriod = 2ms;
constexpr auto kSettleTime = 5s;

std::uint64_t check_all(const Monitors& monitors) {
  std::uint64_t progress = 0;
  for (const auto& monitor : monitors) {
    progress += monitor->progress();
    monitor->check(true);
  }
  return progress;
}

[[noreturn]] void give_up_on(const Monitors& monitors, std::chrono::milliseconds timeout) {
  for (const auto& monitor : monitors) monitor->give_up();
  throw Error(ErrorCode::kTimeout,
              fmt::format("a CUDA stream has not finished after {:g} s, and no call of weft is "
                          "queued on it. Look at its other work, or raise the timeout.",
                          std::chrono::duration<double>(timeout).count()));
}

bool poll_until(cudaEvent_t event, const Monitors& monitors, std::chrono::nanoseconds patience,
                Progress& progress) {
  const auto start = Clock::now();
  if (progress.last_move.load() == Clock::time_point()) progress.last_move = start;
  auto next_check = start + kCheckPeriod;
  std::chrono::milliseconds timeout{};
  for (const auto& monitor : monitors) timeout = std::max(timeout, monitor->timeout());
  while (!has_happened(event)) {
    const auto now = Clock::now();
    const bool is_over = now - start >= patience;
    if (now >= next_check || is_over) {
      next_check = now + kCheckPeriod;
      const std::uint64_t ended = check_all(monitors);
      if (progress.ended_calls.exchange(ended) != ended) progress.last_move = now;
      RankDump::write_if_asked(now - progress.last_move.load(), timeout);
      if (now - progress.last_move.load() > timeout + kGrace) give_up_on(monitors, timeout);
    }
    if (is_over) return false;
    // A sleep overshoots by some 50 us, which only a long wait can afford.
    now - start < kCheckPeriod ? std::this_thread::yield() : std::this_thread::sleep_for(50us);
  }
  return true;
}

struct MonitorRegistry {
  std::mutex mutex;
  std::vector<std::weak_ptr<Monitor>> monitors;
};

// Never destroyed: a group may fail while the process exits.
MonitorRegistry& registry() {
  static auto* const all = new MonitorRegistry;
  return *all;
}

// No event tells where a graph's replay ends, so this waits for the whole device.
void poll_until_idle(Monitor& monitor) {
  std::packaged_task wait([device = monitor.device()] {
    cudaSetDevice(device);
    cudaDeviceSynchronize();
  });
  const std::future<void> idle = wait.get_future();
  std::thread(std::move(wait)).detach();
  const auto end = Clock::now() + monitor.timeout() + kGrace;
  while (idle.wait_for(kCheckPeriod) != std::future_status::ready) {
    monitor.check(true);
    if (Clock::now() > end) return monitor.give_up();
  }
}

void wait_in_background(const std::shared_ptr<Monitor>& monitor) try {
  const DeviceGuard guard(monitor->device());
  monitor->check(true);
  if (const OwnedEvent end = monitor->unfinished_end()) {
    Progress progress;
    poll_until(end.get(), {monitor}, kEndlessPatience, progress);
  }
  if (monitor->may_be_replayed()) poll_until_idle(*monitor);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  // Its group keeps the failure.
}

void watch_others_of_device(const Monitor& failed) noexcept try {
  const std::lock_guard lock(registry().mutex);
  for (const auto& entry : registry().monitors) {
    const auto other = entry.lock();
    if (!other || other.get() == &failed || other->device() != failed.device()) continue;
    std::thread(wait_in_background, other).detach();
  }
} catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch)
  // With no thread to be had, each fails when it is waited for.
}

}  // namespace

void register_monitor(const std::shared_ptr<Monitor>& monitor) {
  const std::lock_guard lock(registry().mutex);
  std::erase_if(registry().monitors, [](const auto& entry) { return entry.expired(); });
  registry().monitors.push_back(monitor);
}

OwnedEvent Monitor::unfinished_end() {
  const std::lock_guard lock(mutex_);
  retire();
  return queued_.empty() ? nullptr : queued_.back().end;
}

void Monitor::on_failure(std::function<Error(const Error&)> listener) {
  const std::lock_guard lock(mutex_);
  listener_ = std::move(listener);
}

OwnedEvent Monitor::record(const CallInfo& call) {
  const std::lock_guard lock(mutex_);
  if (spare_.empty() && queued_.size() >= kRetireFrom) retire();
  if (spare_.empty()) spare_.push_back(make_event());
  cuda::check(cudaEventRecord(spare_.back().get(), stream_of(call)), "cudaEventRecord");
  queued_.push_back({call, std::move(spare_.back())});
  spare_.pop_back();
  note_oldest();
  return queued_.back().end;
}

void Monitor::note_captured(const CallInfo& call) {
  const std::lock_guard lock(mutex_);
  captured_ = call;
}

bool Monitor::may_be_replayed() {
  const std::lock_guard lock(mutex_);
  return captured_.has_value();
}

void Monitor::retire() {
  while (!queued_.empty() && has_happened(queued_.front().end.get())) {
    last_ = queued_.front().call;
    spare_.push_back(std::move(queued_.front().end));
    queued_.pop_front();
    ++ended_;
  }
  note_oldest();
}

// After an abort all kernels end, so what was known before it stands.
void Monitor::note_oldest() {
  if (failure_ || backend_ == nullptr) return;
  const std::optional<CallInfo> failed = backend_->failed_call();
  const std::uint64_t queued = queued_.empty() ? 0 : call_key(queued_.front().call);
  oldest_key_ = failed ? call_key(*failed) : queued;
}

std::uint64_t Monitor::oldest_unfinished() noexcept {
  try {
    // A thread that holds the lock keeps the answer fresh, and may be waiting for this one.
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
      const DeviceGuard guard(placement_.device);
      retire();
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // A device that has failed finishes nothing more.
  }
  return oldest_key_;
}

std::uint64_t Monitor::progress() {
  const std::lock_guard lock(mutex_);
  retire();
  return ended_;
}

void Monitor::check(bool is_waiting) {
  const std::lock_guard lock(mutex_);
  if (failure_) throw Error(*failure_);
  if (backend_ == nullptr) return;
  try {
    if (is_waiting) {
      check_interrupt(oldest());
      placement_.host->check_peers(oldest());
    }
    backend_->check_health(oldest());
  } catch (const Error& error) {
    fail(error);
  }
}

void Monitor::give_up() {
  const std::lock_guard lock(mutex_);
  if (backend_ == nullptr || (queued_.empty() && !captured_)) return;
  const double seconds = std::chrono::duration<double>(placement_.timeout).count();
  const Error error = queued_.empty() && captured_ ? unfinished_error(*captured_, seconds)
                                                   : placement_.host->blame(oldest(), seconds);
  fail(error);
}

void Monitor::fail(const Error& error) {
  abort(error);
  if (listener_) failure_ = listener_(error);
  throw Error(failure_.value_or(error));
}

void Monitor::abort(const Error& error) noexcept {
  const std::lock_guard lock(mutex_);
  if (failure_ || backend_ == nullptr) return;
  oldest_unfinished();
  failure_ = error;
  placement_.host->abort(error);
  std::optional<DeviceGuard> guard;
  try {
    guard.emplace(placement_.device);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    // The device is lost, but the back end may still be able to tell the others.
  }
  backend_->abort(error);
  watch_others_of_device(*this);
}

void Monitor::settle() noexcept try {
  for (const auto end = Clock::now() + kSettleTime; Clock::now() < end;) {
    {
      const std::lock_guard lock(mutex_);
      retire();
      if (!failure_ || queued_.empty()) return;
    }
    std::this_thread::sleep_for(100us);
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  // A device that has failed runs nothing more.
}

void Monitor::close() {
  const std::lock_guard lock(mutex_);
  backend_ = nullptr;
  listener_ = nullptr;
}

bool Monitor::is_spent() {
  const std::lock_guard lock(mutex_);
  return backend_ == nullptr && !failure_;
}

void wait_for(cudaEvent_t event, const Monitors& monitors) {
  Progress progress;
  wait_for(event, monitors, kEndlessPatience, progress);
}

bool wait_for(cudaEvent_t event, const Monitors& monitors, std::chrono::nanoseconds patience,
              Progress& progress) {
  try {
    if (!poll_until(event, monitors, patience, progress)) return false;
    for (const auto& monitor : monitors) {
      monitor->check(false);
      monitor->progress();
    }
    return true;
  } catch (const Error&) {
    for (const auto& monitor : monitors) monitor->settle();
    throw;
  }
}

}  // namespace weft::core::cuda
