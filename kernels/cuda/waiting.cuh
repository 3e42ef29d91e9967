#pragma once

#include "kernels/cuda/device.cuh"
#include "kernels/cuda/peers.h"

namespace weft::kernels::cuda {

__device__ inline Control& own_control(const Peers& peers) { return *peers.controls[peers.rank]; }

__device__ inline std::byte* shared_memory(const Peers& peers, int rank) {
  return reinterpret_cast<std::byte*>(peers.controls[rank]);
}

__device__ inline bool has_stopped(const Peers& peers) {
  return *static_cast<const volatile unsigned*>(&own_control(peers).has_stopped) != 0;
}

/// Tells the host and all ranks, if this is the rank's first failure.
__device__ inline void stop(const Peers& peers, Failure failure, const CallMark& own,
                            const CallMark& theirs) {
  if (atomicAdd(&own_control(peers).has_stopped, 1U) != 0) return;
  peers.health->own = own;
  peers.health->theirs = theirs;
  store_release(&peers.health->failure, failure.pack());
  for (int rank = 0; rank < peers.ranks; ++rank) {
    store_release(&peers.controls[rank]->failure, failure.pack());
  }
}

/// One thread's wait, with its deadline.
class TimedWait {
 public:
  /// Call it after each look that found nothing from `peer`. If false, the rank has stopped.
  __device__ bool lasts(const Peers& peers, int peer) {
    // The host's flag is a trip over PCIe away, so a short wait never looks at it.
    if (++looks_ % kLooksPerCheck != 0) {
      __nanosleep(20);
      return true;
    }
    const std::uint64_t now = clock_ns();
    if (looks_ == kLooksPerCheck) deadline_ns_ = now + peers.timeout_ns;
    std::uint64_t failure = load_acquire(&own_control(peers).failure);
    if (failure == 0) failure = load_acquire(&peers.health->abort);
    if (failure == 0 && now > deadline_ns_) {
      failure = Failure{Cause::kTimeout, peers.rank, peer}.pack();
    }
    if (failure != 0) stop(peers, Failure::unpack(failure), peers.call, {});
    return failure == 0;
  }

 private:
  static constexpr std::uint64_t kLooksPerCheck = 64;
  std::uint64_t looks_ = 0;
  std::uint64_t deadline_ns_ = 0;
};

__device__ inline bool await(const Peers& peers, int peer, const std::uint64_t* counter,
                             std::uint64_t value) {
  TimedWait timed_wait;
  while (load_acquire(counter) < value) {
    if (!timed_wait.lasts(peers, peer)) return false;
  }
  return true;
}

}  // namespace weft::kernels::cuda
