#pragma once

#include <span>

#include "kernels/attention.h"
#include "kernels/reduction.h"
#include "weft/gemm_problem.h"

/// Work within the current GPU, queued on `stream`, a cudaStream_t. Lists travel as kernel
/// parameters, so they may go once the call returns, and a graph can capture it. Throws
/// weft::Error.
namespace weft::kernels::cuda {

inline constexpr int kMaxReduceInputs = 64;

struct ByteCopy {
  void* to = nullptr;
  const void* from = nullptr;
  std::size_t bytes = 0;
};

/// Gives the bits that the host's reduce() gives, NaN payloads aside.
void reduce(const Reduction& reduction, void* stream);
void from_float32(void* out, DType dtype, const float* in, std::size_t count, void* stream);
/// Packs or unpacks a list, with one launch for many entries.
void copy_all(std::span<const ByteCopy> copies, void* stream);
/// Ends a scaled GEMM whose m x n `product` was made without the scales.
void apply_scales(const GemmProblem& problem, const ScaledProduct& scales, const float* product,
                  void* stream);
/// `scratch` has attention_scratch_bytes(problem).
void attend(const AttentionProblem& problem, void* scratch, void* stream);
std::size_t attention_scratch_bytes(const AttentionProblem& problem);
void merge_attention(const AttentionMerge& problem, void* stream);

/// Loads these kernels now. Loading at the first launch can wait for one that spins on a peer.
void load_local_kernels();
void load_attention_kernels();

}  // namespace weft::kernels::cuda
