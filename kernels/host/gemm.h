#pragma once

#include "weft/gemm_problem.h"

namespace weft::kernels {

/// Runs on the calling thread alone. Small floats are multiplied in float32. No extent or stride
/// may exceed INT_MAX.
void gemm(const GemmProblem& problem);

}  // namespace weft::kernels
