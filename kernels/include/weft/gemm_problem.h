#pragma once

#include <cstdint>
#include <optional>

#include "weft/dtype.h"

namespace weft {

/// On a GPU, the addresses of a scaled product, and its n and k, are multiples of this.
inline constexpr std::int64_t kFloat8Alignment = 16;

enum class Scaling : std::uint8_t { kTensor, kRow };

/// The float32 factors of a matrix of 8-bit floats, on its device: one, or one for each row.
struct Scales {
  const float* values = nullptr;
  Scaling scaling = Scaling::kTensor;

  constexpr std::int64_t index_of(std::int64_t row) const {
    return scaling == Scaling::kRow ? row : 0;
  }
};

/// c[i][j] = a's scale i * b's scale j * (row i of a . row j of b). So b is n x k.
struct ScaledProduct {
  Scales a;
  Scales b;
  DType b_dtype = DType::kFloat8E4M3;
};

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
  /// Only from the scaled ops, whose c is float32 or a 16-bit float.
  std::optional<ScaledProduct> scaled{};
  int spare_sms = 0;  ///< To be left to the kernels that transfer beside this GEMM.
};

}  // namespace weft
