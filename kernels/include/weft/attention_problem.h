#pragma once

#include <cstdint>

#include "weft/dtype.h"

namespace weft {

/// One query token for each of `tokens` sequences, against their positions in one shard of a cache.
struct AttentionProblem {
  std::int64_t tokens = 0;
  std::int64_t heads = 0;
  std::int64_t kv_heads = 0;  ///< Divides `heads`.
  std::int64_t head_dim = 0;
  const void* q = nullptr;       ///< [tokens, heads, head_dim]
  const void* keys = nullptr;    ///< [positions, kv_heads, head_dim]
  const void* values = nullptr;  ///< The same.
  /// Token t reads positions [starts[t], starts[t + 1]). On the host, and valid only in the call.
  const std::int64_t* starts = nullptr;
  DType dtype = DType::kFloat32;  ///< Of q, keys and values.
  float scale = 1;
  float* out = nullptr;  ///< [tokens, heads, head_dim]: softmax(scale * q K^T) V.
  /// [tokens, heads], in base e. Minus infinity for no positions, and `out` is then not read.
  float* log_sum_exp = nullptr;
};

}  // namespace weft
