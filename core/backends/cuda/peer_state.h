#pragma once

#include <chrono>
#include <mutex>

#include "core/backends/cuda/ipc_memory.h"
#include "core/backends/cuda/runtime.h"
#include "kernels/cuda/peers.h"

namespace weft::core::p2p {

/// The memory through which a group's kernels meet, and what they report of failures.
class PeerState {
 public:
  /// Collective and blocking.
  PeerState(const CallInfo& call, IpcMemory& memory, int device, std::chrono::milliseconds timeout);

  kernels::cuda::Peers peers_for(const CallInfo& call) const;
  void abort(const Error& error) noexcept;
  void check_health() const;
  std::optional<CallInfo> failed_call() const;

 private:
  Error explain(kernels::cuda::Failure failure) const;

  int device_;
  cuda::OwnedStream alarm_stream_ = cuda::make_stream();
  kernels::cuda::Health* health_;
  std::shared_ptr<SymmetricRegion> region_;
  kernels::cuda::Peers peers_{};
  mutable std::mutex mutex_;
  std::optional<Error> abort_reason_;
};

}  // namespace weft::core::p2p
