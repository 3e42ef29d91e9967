#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "weft/buffer.h"
#include "weft/communicator.h"
#include "weft/gemm_problem.h"
#include "weft/stream.h"

/// Collectives fused with a GEMM, so that transfers run while other chunks are multiplied. The
/// rules of weft/collectives.h hold. Tensors are of one floating type, with the same shapes on all
/// ranks.
namespace weft {

enum class FusedPath : std::uint8_t {
  kAuto,     ///< Fuse unless that would be slower.
  kFused,    ///< The pipeline.
  kUnfused,  ///< One collective and one GEMM.
};

constexpr const char* name_of(FusedPath path) {
  if (path == FusedPath::kAuto) return "auto";
  return path == FusedPath::kFused ? "fused" : "unfused";
}

inline constexpr int kMaxChunks = 8;

/// On the host it computes the product before it returns. On a GPU it queues it on `cuda_stream`.
using GemmFunction = std::function<void(const GemmProblem& problem, void* cuda_stream)>;

struct FusedOptions {
  FusedPath path = FusedPath::kAuto;
  int chunks = 0;  ///< Pieces of each rank's block, up to kMaxChunks. 0 lets the library choose.
  GemmFunction gemm{};  ///< Empty: the back end's own.
};

/// What the library chose.
struct FusedReport {
  FusedPath path = FusedPath::kUnfused;
  int chunks = 1;
  std::string reason;
  bool reads_in_place = false;  ///< Peers read a symmetric shard where it is, with no copy.
};

struct AllGatherMatmulOptions {
  int gather_dim = 0;
  std::optional<Tensor> gathered{};  ///< Receives A, if the caller wants it.
  FusedOptions fusion{};
};

/// outs[i] = A * bs[i], where A is all ranks' `a_shard` ([..., k]) joined along gather_dim, and
/// each B is this rank's own matrix. The last dimension may be gathered: B then has ranks * k rows.
FusedReport all_gather_matmul(Communicator& comm, const ConstTensor& a_shard,
                              std::span<const ConstTensor> bs, std::span<const Tensor> outs,
                              const AllGatherMatmulOptions& options = {}, Stream* stream = nullptr);

inline FusedReport all_gather_matmul(Communicator& comm, const ConstTensor& a_shard,
                                     const ConstTensor& b, const Tensor& out,
                                     const AllGatherMatmulOptions& options = {},
                                     Stream* stream = nullptr) {
  return all_gather_matmul(comm, a_shard, {&b, 1}, {&out, 1}, options, stream);
}

struct MatmulReduceScatterOptions {
  int scatter_dim = 0;           ///< Of the product, so the last one splits the columns of `b`.
  ReduceOp op = ReduceOp::kSum;  ///< Or kAvg.
  FusedOptions fusion{};
};

/// Rank r gets slice r, along scatter_dim, of the reduction over all ranks of a ([..., k]) * b
/// (k x n). Each rank's product is rounded to the tensors' type before it travels.
FusedReport matmul_reduce_scatter(Communicator& comm, const ConstTensor& a, const ConstTensor& b,
                                  const Tensor& out, const MatmulReduceScatterOptions& options = {},
                                  Stream* stream = nullptr);

/// 8-bit floats that stand for their values times float32 scales on the same device. All extents
/// but the last count as rows.
struct ScaledTensor {
  ConstTensor values;
  ConstBuffer scales;
  Scaling scaling = Scaling::kTensor;
};

/// The two ops for 8-bit floats. Each weight is [n, k], as a linear layer keeps it, and the product
/// is A * weight^T, in float32 or a 16-bit float. On a GPU, n and k of each rank's part and all
/// addresses are multiples of kFloat8Alignment, and at most one side is float8_e5m2.
///
/// A tensor scale of `a_shard` must be the same on all ranks. Row scales are either the shard's,
/// which are then gathered too, or those of all of A. They rule out gathering the last dimension.
FusedReport all_gather_scaled_matmul(Communicator& comm, const ScaledTensor& a_shard,
                                     std::span<const ScaledTensor> weights,
                                     std::span<const Tensor> outs,
                                     const AllGatherMatmulOptions& options = {},
                                     Stream* stream = nullptr);

FusedReport scaled_matmul_reduce_scatter(Communicator& comm, const ScaledTensor& a,
                                         const ScaledTensor& weight, const Tensor& out,
                                         const MatmulReduceScatterOptions& options = {},
                                         Stream* stream = nullptr);

}  // namespace weft
