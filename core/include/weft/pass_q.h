#pragma once

#include <functional>
#include <optional>
#include <span>

#include "weft/attention_problem.h"
#include "weft/buffer.h"
#include "weft/communicator.h"
#include "weft/stream.h"

namespace weft {

/// This rank's shard of every sequence's cache. Sequence r * tokens + t belongs to token t of rank
/// r.
struct KvShard {
  ConstTensor keys;    ///< [positions, kv_heads, head_dim]: the sequences, one after another.
  ConstTensor values;  ///< The same shape.
  /// On the host: each sequence's positions here, which may be 0. They add up to `positions`.
  std::span<const std::int64_t> lengths;
};

/// On the host it attends before it returns. On a GPU it queues that on `cuda_stream`.
using AttentionFunction = std::function<void(const AttentionProblem& problem, void* cuda_stream)>;

struct PassQOptions {
  std::optional<float> scale{};         ///< Of the scores. Empty: 1 / sqrt(head_dim).
  std::optional<Tensor> log_sum_exp{};  ///< Receives [tokens, heads] float32, if wanted.
  AttentionFunction attention{};        ///< Empty: the back end's own.
};

/// One decode step of context-parallel attention: out = softmax(scale * q K^T) V over the caches of
/// all ranks, which stay where they are. The queries go round the ring while each rank attends to
/// its shard, an all-to-all brings the partial results home, and they merge by log-sum-exp.
///
/// `q` and `out` are [tokens, heads, head_dim], the same on all ranks, and float32 or a 16-bit
/// float. Head h reads kv head h / (heads / kv_heads). A sequence with no positions on any rank
/// gives zeros, and a log-sum-exp of minus infinity. The rules of weft/collectives.h hold.
void pass_q_decode(Communicator& comm, const ConstTensor& q, const KvShard& cache,
                   const Tensor& out, const PassQOptions& options = {}, Stream* stream = nullptr);

}  // namespace weft
