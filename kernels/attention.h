#pragma once

#include <cstdint>

#include "weft/dtype.h"

/// Attention over a cache in shards. A *partial* is one query head's result over one shard:
/// head_dim float32 values and then the log-sum-exp of its scores, which is -inf for no positions.
namespace weft::kernels {

constexpr std::int64_t partial_floats(std::int64_t head_dim) { return head_dim + 1; }

/// One query token for each of `tokens` sequences, against their positions in this shard.
struct Attention {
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
  float* partials = nullptr;  ///< [tokens, heads]
};

/// Attention over all shards, from their partials. Rows without any position become zeros.
struct AttentionMerge {
  std::int64_t shards = 0;
  std::int64_t rows = 0;  ///< tokens * heads
  std::int64_t head_dim = 0;
  const float* partials = nullptr;  ///< [shards, rows]
  void* out = nullptr;              ///< [rows, head_dim]
  DType dtype = DType::kFloat32;    ///< Of out.
  float* log_sum_exp = nullptr;     ///< [rows], or null.
};

}  // namespace weft::kernels
