#pragma once

#include <memory>

#include "kernels/cuda/check.h"

namespace weft::core::p2p {

using kernels::cuda::check;

using OwnStream = std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)>;

inline OwnStream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return {stream, cudaStreamDestroy};
}

/// Makes a device current for a while, for code that must not throw.
class DeviceVisit {
 public:
  explicit DeviceVisit(int device) noexcept : before_(device) {
    cudaGetDevice(&before_);
    cudaSetDevice(device);
  }
  DeviceVisit(const DeviceVisit&) = delete;
  DeviceVisit& operator=(const DeviceVisit&) = delete;
  ~DeviceVisit() { cudaSetDevice(before_); }

 private:
  int before_;
};

}  // namespace weft::core::p2p
