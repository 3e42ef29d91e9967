#pragma once

#include <memory>

#include "weft/gemm_problem.h"

namespace weft::kernels::cuda {

/// cuBLASLt on the current GPU, loaded at the first run(). Products are summed in full float32 or
/// float64.
class Gemm {
 public:
  static constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20U;

  Gemm();
  Gemm(const Gemm&) = delete;
  Gemm& operator=(const Gemm&) = delete;
  ~Gemm();

  /// `workspace` is null, or kWorkspaceBytes from cudaMalloc that no other stream uses meanwhile.
  /// Null scales count as 1.
  void run(const GemmProblem& problem, void* workspace, void* stream);
  /// False, having queued nothing, if cuBLASLt cannot do it. It applies row scales only from 12.9
  /// on, on some GPUs, and to both matrices at once.
  bool try_run(const GemmProblem& problem, void* workspace, void* stream);

 private:
  class Handle;
  std::unique_ptr<Handle> handle_;
};

}  // namespace weft::kernels::cuda
