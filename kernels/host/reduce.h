#pragma once

#include "kernels/reduction.h"

namespace weft::kernels {

enum class Simd { kBaseline, kAvx2, kAvx512 };

/// The widest that this processor runs.
Simd best_simd();

/// Uses best_simd().
void reduce(const Reduction& reduction);

/// All instruction sets give the same bits. `simd` must not exceed best_simd().
void reduce(const Reduction& reduction, Simd simd);

}  // namespace weft::kernels
