#pragma once

// All that the kernels need beyond plain CUDA C++. Without nvcc, whoever compiles them supplies
// the usual keywords and built-ins, and __nanosleep() lets other threads run.

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <ctime>

#include "kernels/cuda/check.h"

namespace weft::kernels::cuda {

#ifdef __CUDACC__
// Lets a kernel index its parameter without first copying it to local memory.
#define WEFT_PARAMETER const __grid_constant__
#define WEFT_UNROLL _Pragma("unroll")

__device__ inline std::uint64_t clock_ns() {
  std::uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__device__ inline std::uint64_t load_acquire(const std::uint64_t* address) {
  std::uint64_t value;
  asm volatile("ld.acquire.sys.u64 %0, [%1];" : "=l"(value) : "l"(address) : "memory");
  return value;
}

__device__ inline void store_release(std::uint64_t* address, std::uint64_t value) {
  asm volatile("st.release.sys.u64 [%0], %1;" : : "l"(address), "l"(value) : "memory");
}
#else
#define WEFT_PARAMETER const
#define WEFT_UNROLL

inline std::uint64_t clock_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * std::uint64_t{1'000'000'000} + now.tv_nsec;
}

inline std::uint64_t load_acquire(const std::uint64_t* address) {
  return __atomic_load_n(address, __ATOMIC_ACQUIRE);
}

inline void store_release(std::uint64_t* address, std::uint64_t value) {
  __atomic_store_n(address, value, __ATOMIC_RELEASE);
}
#endif

/// Every kernel takes one struct.
template <typename Job>
void launch(void (*kernel)(Job), dim3 grid, unsigned threads, const Job& job, void* stream) {
  static_assert(sizeof(Job) <= 4096);
  cudaLaunchConfig_t config{};
  config.gridDim = grid;
  config.blockDim = dim3(threads);
  config.stream = static_cast<cudaStream_t>(stream);
  check(cudaLaunchKernelEx(&config, kernel, job), "launch a kernel");
}

template <typename Job>
void load(void (*kernel)(Job)) {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(kernel)),
        "load weft's kernels for this GPU");
}

}  // namespace weft::kernels::cuda
