#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "core/backends/nccl/library.h"
#include "core/gpu_backend.h"

namespace weft::core::nccl {

/// A non-blocking NCCL communicator. No NCCL call waits, so every wait has a deadline, and another
/// thread can abort between two of them.
class Session {
 public:
  /// Collective and blocking.
  Session(const Call& call, const GpuSeat& seat);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Makes the calls of `operations` as one group, and returns once they are on their stream.
  /// That waits for peers only when NCCL first connects to them.
  void issue(const Call& call, const std::function<ncclResult_t(ncclComm_t)>& operations);
  void check_health(const Call& call) { is_ready(call); }
  void abort(const Error& error) noexcept;

 private:
  bool is_ready(const Call& call);
  void wait_until_ready(const Call& call);
  void check(const Call& call, ncclResult_t result) const;
  bool finalize();

  const Library& nccl_ = library();
  GpuSeat seat_;
  std::mutex mutex_;
  ncclComm_t comm_ = nullptr;
  std::optional<Error> failure_;  // Once it is set, comm_ is gone.
};

}  // namespace weft::core::nccl
