#pragma once

#include <span>

#include "weft/dtype.h"

namespace weft::kernels {

/// out[i] = inputs[0][i] op inputs[1][i] op ..., in that order, plus bias[i].
struct Reduction {
  std::span<const void* const> inputs;  ///< At least one.
  void* out = nullptr;                  ///< May be one of the inputs, but not part of one.
  std::size_t count = 0;
  DType dtype = DType::kFloat32;
  ReduceOp op = ReduceOp::kSum;
  const void* bias = nullptr;
};

/// The op that reduces kBool when its elements are taken as bytes.
constexpr ReduceOp op_for_bool(ReduceOp op) {
  if (op == ReduceOp::kSum) return ReduceOp::kMax;
  return op == ReduceOp::kProd ? ReduceOp::kMin : op;
}

}  // namespace weft::kernels
