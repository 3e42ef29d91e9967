#pragma once

#include <cstdint>

#include "weft/attention_problem.h"

namespace weft::kernels {

/// A shard's *partials* are an AttentionProblem's `out`, followed by its `log_sum_exp`.
constexpr std::int64_t partial_floats(std::int64_t rows, std::int64_t head_dim) {
  return rows * (head_dim + 1);
}

/// Attention over all shards, from their partials. Rows without any position become zeros.
struct AttentionMerge {
  std::int64_t shards = 0;
  std::int64_t rows = 0;  ///< tokens * heads
  std::int64_t head_dim = 0;
  const float* partials = nullptr;  ///< Of each shard in turn.
  void* out = nullptr;              ///< [rows, head_dim]
  DType dtype = DType::kFloat32;    ///< Of out.
  float* log_sum_exp = nullptr;     ///< [rows], or null.
};

}  // namespace weft::kernels
