#include "core/cuda/runtime.h"

#include <cuda.h>
#include <fmt/format.h>

namespace weft::core::cuda {
namespace {

// Only the driver can tell without making one. Linking it would stop programs where there is none.
bool has_context(int device) {
  static const auto get_state = [] {
    void* function = nullptr;
    cudaGetDriverEntryPointByVersion("cuDevicePrimaryCtxGetState", &function, 12000,
                                     cudaEnableDefault, nullptr);
    return reinterpret_cast<decltype(&cuDevicePrimaryCtxGetState)>(function);
  }();
  unsigned flags = 0;
  int is_active = 0;
  return get_state == nullptr || get_state(device, &flags, &is_active) != CUDA_SUCCESS ||
         is_active != 0;
}

}  // namespace

Error runtime_error(cudaError_t result, const char* function) {
  cudaGetLastError();  // Or the caller's next launch would seem to have failed.
  if (result == cudaErrorInsufficientDriver || result == cudaErrorStubLibrary) {
    return {ErrorCode::kUnavailable,
            fmt::format("there is no NVIDIA driver for CUDA {}. Install one, or use a back end "
                        "for the host: shm or mpi.",
                        CUDART_VERSION / 1000)};
  }
  if (result == cudaErrorNoDevice) {
    return {ErrorCode::kUnavailable,
            "the NVIDIA driver shows no GPU. Check nvidia-smi and CUDA_VISIBLE_DEVICES."};
  }
  return {ErrorCode::kSystem, fmt::format("{} failed: {}. {}", function, cudaGetErrorString(result),
                                          result == cudaErrorMemoryAllocation
                                              ? "Free memory on the GPU, or use smaller tensors."
                                              : "Check that the buffers are on this rank's GPU; "
                                                "`weft doctor` checks the machine.")};
}

void return_to_device(int device) noexcept {
  if (has_context(device)) cudaSetDevice(device);
}

DeviceGuard::DeviceGuard(int device) {
  int current = 0;
  check(cudaGetDevice(&current), "cudaGetDevice");
  // Even if it is the same: this binds the context to a new thread, which driver calls need.
  check(cudaSetDevice(device), "cudaSetDevice");
  if (current != device) previous_ = current;
}

DeviceGuard::~DeviceGuard() {
  if (previous_ >= 0) return_to_device(previous_);
}

std::uint64_t capture_of(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  unsigned long long id = 0;
  check(cudaStreamGetCaptureInfo(stream, &status, &id), "cudaStreamGetCaptureInfo");
  return status == cudaStreamCaptureStatusNone ? 0 : id + 1;
}

OwnedStream make_stream(bool is_urgent) {
  int lowest = 0;
  int highest = 0;
  check(cudaDeviceGetStreamPriorityRange(&lowest, &highest), "cudaDeviceGetStreamPriorityRange");
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, is_urgent ? highest : lowest),
        "cudaStreamCreateWithPriority");
  return {stream, cudaStreamDestroy};
}

OwnedEvent make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "cudaEventCreateWithFlags");
  return {event, cudaEventDestroy};
}

std::shared_ptr<std::byte> allocate_on_device(std::size_t bytes) {
  const RelaxedCapture relaxed;
  void* memory = nullptr;
  if (const cudaError_t result = cudaMalloc(&memory, bytes); result != cudaSuccess) {
    throw runtime_error(result, fmt::format("cudaMalloc of {} bytes", bytes).c_str());
  }
  return {static_cast<std::byte*>(memory), [](std::byte* block) {
            const RelaxedCapture relaxed_again;
            cudaFree(block);
          }};
}

void order_streams(cudaStream_t earlier, cudaStream_t later, cudaEvent_t event) {
  check(cudaEventRecord(event, earlier), "cudaEventRecord");
  check(cudaStreamWaitEvent(later, event, 0), "cudaStreamWaitEvent");
}

bool has_happened(cudaEvent_t event) {
  const RelaxedCapture relaxed;
  const cudaError_t result = cudaEventQuery(event);
  if (result != cudaErrorNotReady) check(result, "cudaEventQuery");
  return result == cudaSuccess;
}

}  // namespace weft::core::cuda
