#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "core/runtime/call_info.h"

/// Checks, guards and owners for the CUDA runtime.
namespace weft::core::cuda {

/// Error(kUnavailable) without a driver or a device, else Error(kSystem).
Error runtime_error(cudaError_t result, const char* function);

inline void check(cudaError_t result, const char* function) {
  if (result != cudaSuccess) throw runtime_error(result, function);
}

inline cudaStream_t stream_of(const CallInfo& call) {
  return static_cast<cudaStream_t>(call.stream);
}

/// Makes `device` current again, unless the process has never used it. That would cost a context,
/// of some hundred megabytes, on GPU 0 for each rank of a program that never chooses a device.
void return_to_device(int device) noexcept;

/// Makes a device current, and then returns to the caller's.
class DeviceGuard {
 public:
  explicit DeviceGuard(int device);
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard();

 private:
  int previous_ = -1;
};

/// Lets this thread allocate and poll while some stream is being captured into a graph.
class RelaxedCapture {
 public:
  RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// 0 unless the stream is being captured.
std::uint64_t capture_of(cudaStream_t stream);

using OwnedStream = std::shared_ptr<CUstream_st>;
using OwnedEvent = std::shared_ptr<CUevent_st>;

/// These three are on the current device. The stream does not wait for the default one.
OwnedStream make_stream(bool is_urgent = false);
OwnedEvent make_event();
/// Freeing it waits for the device.
std::shared_ptr<std::byte> allocate_on_device(std::size_t bytes);

/// Makes later work on `later` wait for that so far on `earlier`.
void order_streams(cudaStream_t earlier, cudaStream_t later, cudaEvent_t event);

bool has_happened(cudaEvent_t event);

}  // namespace weft::core::cuda
