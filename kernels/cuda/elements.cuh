#pragma once

#include <cstring>

#include "kernels/cuda/device.cuh"
#include "weft/half.h"

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

namespace weft::kernels::cuda {

inline constexpr std::size_t kVectorBytes = 16;

/// element_cast(), with the GPU's own instructions. They round as the host does.
template <typename To, typename From>
__device__ inline To convert(From value) {
#ifdef __CUDACC__
  if constexpr (std::is_same_v<From, Float16>) {
    return __half2float(__ushort_as_half(value.bits));
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    return __bfloat162float(__ushort_as_bfloat16(value.bits));
  } else if constexpr (std::is_same_v<To, Float16>) {
    return {__half_as_ushort(__float2half_rn(value))};
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return {__bfloat16_as_ushort(__float2bfloat16_rn(value))};
  } else {
    return static_cast<To>(value);
  }
#else
  return element_cast<To>(value);
#endif
}

__device__ inline void store_as(DType dtype, void* out, std::int64_t index, float value) {
  if (dtype == DType::kFloat32) static_cast<float*>(out)[index] = value;
  if (dtype == DType::kFloat16) static_cast<Float16*>(out)[index] = convert<Float16>(value);
  if (dtype == DType::kBFloat16) static_cast<BFloat16*>(out)[index] = convert<BFloat16>(value);
}

__device__ inline bool is_aligned(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) % kVectorBytes == 0;
}

// The two ragged forms are seldom run, so they are kept out of line.
__device__ __noinline__ inline uint4 load_ragged(const std::byte* from, std::size_t bytes) {
  uint4 vector{};
  for (std::size_t i = 0; i < bytes; ++i) reinterpret_cast<std::byte*>(&vector)[i] = from[i];
  return vector;
}

__device__ __noinline__ inline void store_ragged(std::byte* to, uint4 vector, std::size_t bytes) {
  for (std::size_t i = 0; i < bytes; ++i) to[i] = reinterpret_cast<const std::byte*>(&vector)[i];
}

/// The 16 bytes at `at` of a buffer of `bytes`, with zeros beyond its end.
__device__ inline uint4 load_vector(const void* buffer, std::size_t at, std::size_t bytes) {
  const std::byte* const from = static_cast<const std::byte*>(buffer) + at;
  if (at + kVectorBytes <= bytes && is_aligned(from)) return *reinterpret_cast<const uint4*>(from);
  return load_ragged(from, at + kVectorBytes <= bytes ? kVectorBytes : bytes - at);
}

__device__ inline void store_vector(void* buffer, std::size_t at, std::size_t bytes, uint4 vector) {
  std::byte* const to = static_cast<std::byte*>(buffer) + at;
  if (at + kVectorBytes <= bytes && is_aligned(to)) {
    *reinterpret_cast<uint4*>(to) = vector;
  } else {
    store_ragged(to, vector, at + kVectorBytes <= bytes ? kVectorBytes : bytes - at);
  }
}

/// The bytes `first`, `first + stride`, ... at which one thread's vectors start.
struct Walk {
  std::size_t first;
  std::size_t stride;
};

/// Depends on the grid alone, so that a block meets the same bytes on every rank.
__device__ inline Walk grid_walk() {
  return {(std::size_t{blockIdx.x} * blockDim.x + threadIdx.x) * kVectorBytes,
          std::size_t{gridDim.x} * blockDim.x * kVectorBytes};
}

__device__ inline Walk block_walk() {
  return {threadIdx.x * kVectorBytes, blockDim.x * kVectorBytes};
}

__device__ inline void copy_vectors(void* to, const void* from, std::size_t bytes, Walk walk) {
  std::size_t at = walk.first;
  // Four loads in flight hide a link's latency.
  if (is_aligned(to) && is_aligned(from)) {
    const std::size_t step = walk.stride / kVectorBytes;
    for (; at + 3 * walk.stride + kVectorBytes <= bytes; at += 4 * walk.stride) {
      const uint4* const source = static_cast<const uint4*>(from) + at / kVectorBytes;
      const uint4 vectors[4] = {source[0], source[step], source[2 * step], source[3 * step]};
      WEFT_UNROLL
      for (int i = 0; i < 4; ++i)
        static_cast<uint4*>(to)[at / kVectorBytes + i * step] = vectors[i];
    }
  }
  for (; at < bytes; at += walk.stride) store_vector(to, at, bytes, load_vector(from, at, bytes));
}

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) {
  return (value + divisor - 1) / divisor;
}

/// Enough blocks for four vectors a thread, up to `most`.
inline unsigned blocks_for(std::size_t bytes, unsigned threads, std::size_t most) {
  return std::clamp<std::size_t>(divide_up(bytes, 4 * kVectorBytes * threads), 1, most);
}

}  // namespace weft::kernels::cuda
