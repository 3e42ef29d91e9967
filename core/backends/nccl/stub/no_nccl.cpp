#include "core/runtime/gpu_backend.h"
#include "weft/gpu.h"

namespace weft {

NcclSurvey survey_nccl() {
  return {.problem =
              "this weft was built without NCCL. Install CUDA and NCCL's headers, and "
              "build again with -DWEFT_CUDA=ON."};
}

std::unique_ptr<core::GpuBackend> core::nccl::connect(const CallInfo& /*call*/,
                                                      const GpuPlacement& /*placement*/) {
  throw Error(ErrorCode::kUnavailable, survey_nccl().problem);
}

}  // namespace weft
