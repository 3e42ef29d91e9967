#pragma once

#include "core/cuda/runtime.h"
#include "kernels/cuda/check.h"

namespace weft::core::p2p {

using kernels::cuda::check;

/// Makes a device current for a while, for code that must not throw.
class ScopedDevice {
 public:
  explicit ScopedDevice(int device) noexcept : before_(device) {
    cudaGetDevice(&before_);
    cudaSetDevice(device);
  }
  ScopedDevice(const ScopedDevice&) = delete;
  ScopedDevice& operator=(const ScopedDevice&) = delete;
  ~ScopedDevice() { cuda::return_to_device(before_); }

 private:
  int before_;
};

}  // namespace weft::core::p2p
