#pragma once

#include "weft/dtype.h"

namespace weft::kernels {

void to_float32(float* out, const void* in, DType in_dtype, std::size_t count);

/// Values must be within the range of an integer `out_dtype`.
void from_float32(void* out, DType out_dtype, const float* in, std::size_t count);

}  // namespace weft::kernels
