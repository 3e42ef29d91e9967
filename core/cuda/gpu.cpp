#include "weft/gpu.h"

#include <fmt/format.h>

#include <cstring>

#include "core/cuda/dispatcher.h"
#include "core/cuda/gpu_queue.h"
#include "core/runtime/group.h"

namespace weft {
namespace {

using core::cuda::check;
using core::cuda::DeviceGuard;

Gpu describe_gpu(int device, int devices) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "cudaGetDeviceProperties");
  Gpu gpu{.name = properties.name,
          .compute_capability = properties.major * 10 + properties.minor,
          .memory_bytes = properties.totalGlobalMem,
          .pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", properties.pciDomainID,
                                     properties.pciBusID, properties.pciDeviceID)};
  for (const char byte : properties.uuid.bytes) {
    gpu.uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  for (int other = 0; other < devices; ++other) {
    int reaches = 1;
    if (other != device) {
      check(cudaDeviceCanAccessPeer(&reaches, device, other), "cudaDeviceCanAccessPeer");
    }
    gpu.reaches.push_back(reaches != 0);
  }
  return gpu;
}

core::cuda::Dispatcher& dispatcher_of(Communicator& comm) {
  if (!comm.group().has_gpu()) {
    const GpuSurvey survey = survey_gpus();
    if (survey.gpus.empty()) throw Error(ErrorCode::kUnavailable, survey.problem);
  }
  return static_cast<core::cuda::Dispatcher&>(comm.group().gpu());
}

}  // namespace

GpuSurvey survey_gpus() {
  GpuSurvey survey{.is_built = true};
  cudaDriverGetVersion(&survey.driver_version);
  try {
    int devices = 0;
    check(cudaGetDeviceCount(&devices), "cudaGetDeviceCount");
    if (devices == 0) check(cudaErrorNoDevice, "cudaGetDeviceCount");
    for (int device = 0; device < devices; ++device) {
      survey.gpus.push_back(describe_gpu(device, devices));
    }
    survey.is_simulated = survey.gpus[0].name.find("simulated") != std::string::npos;
  } catch (const Error& error) {
    survey.gpus.clear();
    survey.problem = error.what();
  }
  return survey;
}

Stream make_cuda_stream(Communicator& comm) {
  const auto& monitor = dispatcher_of(comm).monitor();
  const DeviceGuard guard(monitor->device());
  return Stream(std::make_unique<core::cuda::GpuQueue>(core::cuda::make_stream(), monitor));
}

Stream borrow_cuda_stream(Communicator& comm, void* cuda_stream) {
  const auto& monitor = dispatcher_of(comm).monitor();
  const DeviceGuard guard(monitor->device());
  auto* const stream = static_cast<cudaStream_t>(cuda_stream);
  int device = monitor->device();
  // A stream that is being captured may not be asked.
  if (core::cuda::capture_of(stream) == 0) {
    check(cudaStreamGetDevice(stream, &device), "cudaStreamGetDevice");
  }
  if (device != monitor->device()) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("the stream is on GPU {}, but the communicator is on GPU {}. Set "
                            "Options::gpu to the program's GPU.",
                            device, monitor->device()));
  }
  const core::cuda::OwnedStream borrowed(stream, [](cudaStream_t /*stream*/) {});
  return Stream(std::make_unique<core::cuda::GpuQueue>(borrowed, monitor));
}

GpuBuffer::GpuBuffer(Communicator& comm, std::size_t count, DType dtype)
    : view_(nullptr, count, dtype, Device::kCuda) {
  const DeviceGuard guard(dispatcher_of(comm).monitor()->device());
  if (count > SIZE_MAX / size_of(dtype)) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("{} elements are more than any GPU holds.", count));
  }
  if (count > 0) memory_ = core::cuda::allocate_on_device(view_.bytes());
  view_.data = memory_.get();
}

void copy(Communicator& comm, Buffer to, ConstBuffer from) {
  if (to.bytes() != from.bytes()) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("copy: `to` has {} bytes, but `from` has {}. Pass equal sizes.",
                            to.bytes(), from.bytes()));
  }
  if (to.count == 0) return;
  if (to.device == Device::kHost && from.device == Device::kHost) {
    std::memmove(to.data, from.data, to.bytes());
    return;
  }
  const core::cuda::Dispatcher& dispatcher = dispatcher_of(comm);
  const DeviceGuard guard(dispatcher.monitor()->device());
  check(
      cudaMemcpyAsync(to.data, from.data, to.bytes(), cudaMemcpyDefault, dispatcher.copy_stream()),
      "cudaMemcpyAsync");
  check(cudaStreamSynchronize(dispatcher.copy_stream()), "cudaStreamSynchronize");
}

}  // namespace weft
