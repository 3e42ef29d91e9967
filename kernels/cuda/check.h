#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "weft/error.h"

namespace weft::kernels::cuda {

/// Throws Error(kSystem) unless `status` is success. `action` completes "CUDA could not ...".
inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the caller's own next check would find it again.
  throw Error(ErrorCode::kSystem, std::string("CUDA could not ") + action + ": " +
                                      cudaGetErrorString(status) + ". Try `weft doctor`.");
}

}  // namespace weft::kernels::cuda
