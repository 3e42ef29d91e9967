#include <fmt/format.h>

#include <cstring>

#include "core/runtime/gpu_dispatcher.h"
#include "weft/gpu.h"

namespace weft {
namespace {

constexpr const char* kNotBuilt =
    "this weft was built without CUDA. Install CUDA 12.8 or later, and build again with "
    "-DWEFT_CUDA=ON.";

[[noreturn]] void throw_not_built() { throw Error(ErrorCode::kUnavailable, kNotBuilt); }

}  // namespace

GpuSurvey survey_gpus() { return {.problem = kNotBuilt}; }

Stream make_cuda_stream(Communicator& /*comm*/) { throw_not_built(); }

Stream borrow_cuda_stream(Communicator& /*comm*/, void* /*cuda_stream*/) { throw_not_built(); }

GpuBuffer::GpuBuffer(Communicator& /*comm*/, std::size_t /*count*/, DType /*dtype*/) {
  throw_not_built();
}

void copy(Communicator& /*comm*/, Buffer to, ConstBuffer from) {
  if (to.device != Device::kHost || from.device != Device::kHost) throw_not_built();
  if (to.bytes() != from.bytes()) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("copy: `to` has {} bytes, but `from` has {}. Pass equal sizes.",
                            to.bytes(), from.bytes()));
  }
  if (to.count > 0) std::memmove(to.data, from.data, to.bytes());
}

std::unique_ptr<core::GpuDispatcher> core::connect_gpus(const CallInfo& /*call*/,
                                                        GpuChoice /*choice*/,
                                                        std::unique_ptr<Backend> /*host*/) {
  throw_not_built();
}

}  // namespace weft
