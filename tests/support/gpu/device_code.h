#pragma once

// Included ahead of a .cu file, this lets it compile as C++ and run on the stand-in.

#include <cuda_runtime.h>

#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>

// NOLINTBEGIN(readability-identifier-naming)
extern constinit thread_local uint3 threadIdx, blockIdx;
extern constinit thread_local dim3 blockDim, gridDim;
// NOLINTEND(readability-identifier-naming)

namespace weft::sim {

cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel,
                   std::function<void()> thread_body);

template <class... Parameters, class... Arguments>
cudaError_t launch_kernel(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                          const Arguments&... arguments) {
  return launch(*config, reinterpret_cast<const void*>(kernel), [=] { kernel(arguments...); });
}

/// Returns how many threads voted.
int block_barrier(bool vote);
/// Every lane of `mask` offers a value, and gets the one that `lane` offered.
std::uint64_t warp_exchange(unsigned mask, std::uint64_t value, unsigned lane);
void yield_spinning();

inline unsigned lane_id() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32;
}

template <class T>
T shuffle(unsigned mask, T value, unsigned lane) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = warp_exchange(mask, bits, lane < 32 ? lane : lane_id());
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

}  // namespace weft::sim

// NOLINTBEGIN(readability-identifier-naming)
#define cudaLaunchKernelEx weft::sim::launch_kernel

// A block keeps one host thread from start to end.
#undef __shared__
#define __shared__ static thread_local
#undef __noinline__
#define __noinline__
#undef __launch_bounds__
#define __launch_bounds__(...)

inline void __syncthreads() { weft::sim::block_barrier(false); }
inline int __syncthreads_or(int vote) { return weft::sim::block_barrier(vote != 0) != 0; }
inline int __syncthreads_and(int vote) { return weft::sim::block_barrier(vote == 0) == 0; }
inline void __syncwarp(unsigned mask = ~0U) { weft::sim::shuffle(mask, 0, weft::sim::lane_id()); }
inline void __nanosleep(unsigned) { weft::sim::yield_spinning(); }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_system() { __threadfence(); }

template <class T>
T __shfl_sync(unsigned mask, T value, unsigned lane) {
  return weft::sim::shuffle(mask, value, lane % 32);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned distance) {
  return weft::sim::shuffle(mask, value, weft::sim::lane_id() ^ distance);
}

template <class T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
}
// NOLINTEND(readability-identifier-naming)
