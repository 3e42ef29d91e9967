#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "core/cuda/runtime.h"
#include "core/runtime/gpu_backend.h"

namespace weft::core::cuda {

/// Follows one group's queued calls, so that a wait can tell slow from stuck. Streams share it, and
/// may outlive the group. Any thread may call it.
class Monitor {
 public:
  Monitor(const CallInfo& connected, const GpuPlacement& placement, GpuBackend& backend)
      : placement_(placement), backend_(&backend), last_(connected) {}

  int device() const { return placement_.device; }
  std::chrono::milliseconds timeout() const { return placement_.timeout; }
  void on_failure(std::function<Error(const Error&)> listener);

  /// Marks the end of `call` on its stream.
  OwnedEvent record(const CallInfo& call);
  /// A graph may replay `call` at any time, unseen.
  void note_captured(const CallInfo& call);
  bool may_be_replayed();
  /// How many calls have ended so far.
  std::uint64_t progress();
  /// Throws if the group has failed. Peers matter only to work that has not ended.
  void check(bool is_waiting);
  /// Throws the error for a deadline, if a call may be unfinished.
  void give_up();
  void abort(const Error& error) noexcept;
  /// Gives aborted work a few seconds to let go of the caller's buffers.
  void settle() noexcept;

  /// Where its latest call ends; null if that has.
  OwnedEvent unfinished_end();

  /// See GpuDispatcher.
  std::uint64_t oldest_unfinished() noexcept;

  /// The back end is about to go.
  void close();
  /// Nothing can come of it any more.
  bool is_spent();

 private:
  struct Queued {
    CallInfo call;
    OwnedEvent end;
  };

  void retire();
  const CallInfo& oldest() const { return queued_.empty() ? last_ : queued_.front().call; }
  void note_oldest();
  [[noreturn]] void fail(const Error& error);

  GpuPlacement placement_;
  std::recursive_mutex mutex_;  // The listener calls abort().
  GpuBackend* backend_;
  std::function<Error(const Error&)> listener_;
  std::deque<Queued> queued_;
  std::vector<OwnedEvent> spare_;
  std::uint64_t ended_ = 0;
  std::atomic<std::uint64_t> oldest_key_ = 0;
  CallInfo last_;
  std::optional<CallInfo> captured_;
  std::optional<Error> failure_;
};

using Monitors = std::vector<std::shared_ptr<Monitor>>;

/// Freeing memory waits for all work on a GPU. So once a group fails, a thread waits for each other
/// registered group of its GPU, which ends that one's work too if it has lost a peer.
void register_monitor(const std::shared_ptr<Monitor>& monitor);

/// What waits for one event have seen so far, so that a caller who polls meets the deadline too.
struct Progress {
  std::atomic<std::uint64_t> ended_calls = 0;
  std::atomic<std::chrono::steady_clock::time_point> last_move =
      std::chrono::steady_clock::time_point();
};

/// Polls, since work that waits for a lost peer would hold cudaEventSynchronize for ever. Throws
/// if one of the groups fails, or none of their calls ends within the longest of their timeouts.
void wait_for(cudaEvent_t event, const Monitors& monitors);
/// The same, but returns false after `patience`.
bool wait_for(cudaEvent_t event, const Monitors& monitors, std::chrono::nanoseconds patience,
              Progress& progress);

}  // namespace weft::core::cuda
