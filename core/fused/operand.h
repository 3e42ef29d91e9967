#pragma once

#include "weft/fused.h"

namespace weft::core {

/// An input of a fused op, plain or scaled, and the parts of it that a GEMM takes.
struct Operand {
  Operand(const ConstTensor& plain) : tensor(&plain) {}
  Operand(const ScaledTensor& input) : tensor(&input.values), scaled(&input) {}

  /// As B, which is transposed if it is scaled.
  std::int64_t n() const { return tensor->shape[scaled != nullptr ? 0 : 1]; }

  const ConstTensor* tensor;
  const ScaledTensor* scaled = nullptr;
};

/// Where a matrix lies, from some element on.
struct Matrix {
  const std::byte* data = nullptr;
  std::int64_t stride = 0;
  DType dtype = DType::kFloat32;
  Scales scales;

  Matrix from_row(std::int64_t row) const {
    return {data + row * stride * size_of(dtype),
            stride,
            dtype,
            {scales.values + scales.index_of(row), scales.scaling}};
  }
  Matrix from_column(std::int64_t column) const {
    return {data + column * size_of(dtype), stride, dtype, scales};
  }
  /// These two are for B.
  Matrix from_k(std::int64_t k) const { return is_float8(dtype) ? from_column(k) : from_row(k); }
  Matrix from_n(std::int64_t n) const { return is_float8(dtype) ? from_row(n) : from_column(n); }
};

inline Matrix matrix_of(const Operand& operand) {
  const ConstTensor& tensor = *operand.tensor;
  Matrix matrix{static_cast<const std::byte*>(tensor.buffer.data), tensor.shape.back(),
                tensor.buffer.dtype};
  if (operand.scaled != nullptr) {
    matrix.scales = {static_cast<const float*>(operand.scaled->scales.data),
                     operand.scaled->scaling};
  }
  return matrix;
}

/// The product of `m` rows of `a`, which are k long, and `b` fills `c`.
inline GemmProblem gemm_of(std::int64_t m, std::int64_t n, const Matrix& a, const Matrix& b,
                           void* c, DType c_dtype) {
  GemmProblem problem{m, n, a.stride, a.data, a.stride, b.data, b.stride, c, n, a.dtype, c_dtype};
  if (is_float8(a.dtype)) problem.scaled = ScaledProduct{a.scales, b.scales, b.dtype};
  return problem;
}

}  // namespace weft::core
