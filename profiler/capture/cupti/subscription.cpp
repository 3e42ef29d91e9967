// Keeps CUPTI supplied with buffers, and empties them often enough that a killed program loses
// little.

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <utility>

#include "profiler/capture/cupti/records.h"
#include "profiler/capture/devices.h"
#include "profiler/capture/gate.h"
#include "profiler/capture/process.h"

namespace weft::capture {
namespace {

/// A buffer is held back while any of its work is unfinished, which on a busy GPU means until it is
/// full. Its size therefore bounds what a kill loses: some 4,000 launches for each thread.
constexpr std::size_t kActivityBufferBytes = std::size_t{1} << 20;
constexpr std::chrono::milliseconds kFlushPeriod{250};
/// How often a paused process looks whether its capture begins.
constexpr std::chrono::milliseconds kPausedPeriod{5};
/// CUPTI stays on until this many flushes in a row have brought no wanted work: the GPU runs behind
/// its launches, and a capture range may soon open again.
constexpr int kIdleFlushes = 4;

/// Plain KERNEL would make kernels take turns, and MEMCPY leaves out copies between GPUs.
constexpr std::array kActivityKinds = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMCPY2,           CUPTI_ACTIVITY_KIND_MEMSET,
    CUPTI_ACTIVITY_KIND_RUNTIME,           CUPTI_ACTIVITY_KIND_DRIVER,
    CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,   CUPTI_ACTIVITY_KIND_CUDA_EVENT};

struct Subscription {
  std::optional<Cupti> cupti;     // Set before CUPTI can call back.
  std::atomic<pid_t> process{0};  // 0 unless recording works. CUDA does not survive a fork.
  std::atomic<int> idle_flushes{0};
  std::mutex mutex;  // Guards what follows, and flushes. Callbacks never take it.
  bool is_wanted = true;
  bool is_paused = false;  // Outside the capture's bounds.
  bool is_tracing = false;
  bool has_ended = false;
};

/// Never destroyed: CUPTI may call back while the process exits.
Subscription& subscription() {
  static auto* const state = new Subscription;
  return *state;
}

std::uint64_t CUPTIAPI monotonic_timestamp() {
  return static_cast<std::uint64_t>(read_clock_ns(CLOCK_MONOTONIC));
}

/// Without memory CUPTI drops records, and counts them.
void CUPTIAPI lend_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(kActivityBufferBytes));
  *bytes = *buffer != nullptr ? kActivityBufferBytes : 0;
  *most_records = 0;
}

/// Nothing may throw into the program. A CUPTI that stops answering ends the recording.
template <typename Work>
void or_give_up(Work work) noexcept {
  try {
    work();
  } catch (const std::exception& error) {
    subscription().process = 0;
    write_device_note(spool::NoteKind::kUnavailable, error.what());
  }
}

void CUPTIAPI take_buffer_back(CUcontext /*context*/, std::uint32_t /*stream*/,
                               std::uint8_t* buffer, std::size_t /*bytes*/, std::size_t used) {
  or_give_up([&] {
    if (spool_activities(*subscription().cupti, {buffer, used})) subscription().idle_flushes = 0;
  });
  std::free(buffer);
}

bool is_subscribed() { return subscription().process == getpid(); }

void flush_activities(std::uint32_t flags) {
  const Cupti& cupti = *subscription().cupti;
  cupti.check(cupti.flush(flags), "cuptiActivityFlushAll");
  note_dropped_activities(cupti);
}

void switch_activities() {
  Subscription& state = subscription();
  const Cupti& cupti = *state.cupti;
  const bool on = state.is_wanted && !state.is_paused;
  if (std::exchange(state.is_tracing, on) == on) return;
  if (!on) flush_activities(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  for (const CUpti_ActivityKind kind : kActivityKinds) {
    cupti.check(on ? cupti.enable(kind) : cupti.disable(kind),
                on ? "cuptiActivityEnable" : "cuptiActivityDisable");
  }
  if (on) skip_idle_calls(cupti);
}

void follow_bounds() {
  Subscription& state = subscription();
  if (capture_is_due()) {
    state.idle_flushes = 0;
    if (!std::exchange(state.is_paused, false)) return;
    switch_activities();
    end_pause();
  } else if (!state.is_paused && ++state.idle_flushes > kIdleFlushes) {
    state.is_paused = try_to_pause();
    switch_activities();
  }
}

/// CUPTI's own periodic flush returns only full buffers.
void flush_periodically() {
  Subscription& state = subscription();
  std::unique_lock lock(state.mutex);
  while (is_subscribed()) {
    const auto period = state.is_paused ? kPausedPeriod : kFlushPeriod;
    lock.unlock();
    std::this_thread::sleep_for(period);
    lock.lock();
    if (state.has_ended) return;
    or_give_up([&] {
      if (state.is_tracing) flush_activities(0);
      follow_bounds();
    });
  }
}

/// The program's signals must keep going to its own threads.
void start_flusher() {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  or_give_up([] { std::thread(flush_periodically).detach(); });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void flush_at_exit() {
  if (!is_subscribed()) return;
  const std::lock_guard lock(subscription().mutex);
  subscription().has_ended = true;
  if (subscription().is_paused) end_pause();
  or_give_up([] { flush_activities(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED); });
}

/// No callback is wanted, but only subscribing shows whether another tool is there.
bool claim_cupti(const Cupti& cupti) {
  CUpti_SubscriberHandle handle = nullptr;
  const CUptiResult result = cupti.subscribe(
      &handle, [](void*, CUpti_CallbackDomain, CUpti_CallbackId, const void*) {}, nullptr);
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) return false;
  cupti.check(result, "cuptiSubscribe");
  return true;
}

void subscribe_to_activities() {
  Subscription& state = subscription();
  const Cupti& cupti = state.cupti.emplace(Cupti());
  if (!claim_cupti(cupti)) return write_device_note(spool::NoteKind::kClash, "");
  cupti.check(cupti.set_thread_id_type(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM),
              "cuptiSetThreadIdType");
  cupti.check(cupti.register_clock(monotonic_timestamp), "cuptiActivityRegisterTimestampCallback");
  cupti.check(cupti.register_buffers(lend_buffer, take_buffer_back),
              "cuptiActivityRegisterCallbacks");
  cupti.check(cupti.enable(CUPTI_ACTIVITY_KIND_DEVICE), "cuptiActivityEnable");
  if (cupti.time_events != nullptr) cupti.time_events(0);
  state.is_paused = try_to_pause();
  switch_activities();
  state.process = getpid();
  std::atexit(flush_at_exit);
  start_flusher();
}

}  // namespace

void start_recording_devices() {
  const std::lock_guard lock(subscription().mutex);
  or_give_up(subscribe_to_activities);
}

std::uint32_t cupti_version() { return Cupti().version; }

void set_recording_devices(bool on) {
  Subscription& state = subscription();
  const std::lock_guard lock(state.mutex);
  state.is_wanted = on;
  if (is_subscribed() && !state.has_ended) or_give_up(switch_activities);
}

}  // namespace weft::capture
