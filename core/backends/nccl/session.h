#pragma once

#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <thread>

#include "core/backends/nccl/library.h"
#include "core/runtime/gpu_backend.h"

namespace weft::core::nccl {

/// A blocking NCCL communicator, since any other starts a thread for each call and launches from
/// there. Yet no caller waits past the deadline:
/// - Opening and closing run on threads of their own, which are left behind if they do not end.
///   Closing does not while a graph holds one of the calls, or a kernel on the GPU is stuck.
/// - A call waits for peers when NCCL first connects to them. A watchdog aborts it if need be.
class Session {
 public:
  /// Collective and blocking.
  /// With `max_sms`, its kernels take no more than so many.
  Session(const CallInfo& call, const GpuPlacement& placement, int max_sms = 0);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Makes the calls of `operations` as one group, and returns once they are on their stream.
  void issue(const CallInfo& call, const std::function<ncclResult_t(ncclComm_t)>& operations);
  void check_health(const CallInfo& call);
  /// Any thread may call it. It does not wait for NCCL.
  void abort(const Error& error) noexcept;

 private:
  using Clock = std::chrono::steady_clock;

  void check(const CallInfo& call, ncclResult_t result, const std::string& detail) const;
  void check_wait(const CallInfo& call, Clock::time_point start) const;
  void watch_calls(const std::stop_token& stop);
  void close(decltype(&ncclCommAbort) how) noexcept;

  const Library& nccl_ = library();
  GpuPlacement placement_;
  /// Held while a call is in NCCL, so that closing can let it finish.
  std::shared_ptr<std::timed_mutex> in_call_ = std::make_shared<std::timed_mutex>();

  std::recursive_mutex mutex_;  // Guards what follows.
  ncclComm_t comm_ = nullptr;
  std::optional<Error> failure_;  // Once it is set, comm_ is gone.
  const CallInfo* issuing_ = nullptr;
  Clock::time_point issuing_since_;
  std::future<void> closed_;

  std::jthread watchdog_;
};

}  // namespace weft::core::nccl
