#pragma once

#include <doctest/doctest.h>

#include <atomic>
#include <vector>

#include "tests/support/gpu/device_code.h"
#include "tests/support/gpu/simulator.h"

namespace weft::test {

/// A stream and some memory on device 0.
struct SimulatedGpu {
  static constexpr std::size_t kCount = 1024;
  static constexpr std::size_t kBytes = kCount * sizeof(int);

  SimulatedGpu() {
    REQUIRE(cudaSetDevice(0) == cudaSuccess);
    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    REQUIRE(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking) == cudaSuccess);
    REQUIRE(cudaEventCreate(&event) == cudaSuccess);
    REQUIRE(cudaMalloc(&memory, kBytes) == cudaSuccess);
    REQUIRE(cudaMemset(memory, 0, kBytes) == cudaSuccess);
    REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
  }

  ~SimulatedGpu() {
    cudaFree(memory);
    cudaEventDestroy(event);
    cudaStreamDestroy(side);
    cudaStreamDestroy(stream);
  }

  template <class T = int>
  std::vector<T> read(std::size_t count) const {
    std::vector<T> values(count);
    REQUIRE(cudaMemcpyAsync(values.data(), memory, count * sizeof(T), cudaMemcpyDeviceToHost,
                            stream) == cudaSuccess);
    return values;
  }

  cudaError_t launch(void (*kernel)(int*), dim3 grid, dim3 block, cudaStream_t on) const {
    const cudaLaunchConfig_t config{.gridDim = grid, .blockDim = block, .stream = on};
    return cudaLaunchKernelEx(&config, kernel, memory);
  }

  cudaStream_t stream = nullptr;
  cudaStream_t side = nullptr;
  cudaEvent_t event = nullptr;
  int* memory = nullptr;
};

inline __global__ void count_threads(int* out) { atomicAdd(out, 1); }

}  // namespace weft::test
