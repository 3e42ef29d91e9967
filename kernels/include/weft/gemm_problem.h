#pragma once

#include <cstdint>

#include "weft/dtype.h"

namespace weft {

/// c (m x n) = a (m x k) * b (k x n), all row-major. Strides are in elements, from row to row.
struct GemmProblem {
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  const void* a = nullptr;
  std::int64_t a_stride = 0;
  const void* b = nullptr;
  std::int64_t b_stride = 0;
  void* c = nullptr;
  std::int64_t c_stride = 0;
  DType dtype = DType::kFloat32;    ///< Of a and b.
  DType c_dtype = DType::kFloat32;  ///< `dtype`, or float32 where 16-bit products are summed up.
  bool accumulate = false;          ///< Add to c, which is then never a 16-bit float.
};

}  // namespace weft
