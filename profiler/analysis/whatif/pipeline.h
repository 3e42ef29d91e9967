#pragma once

#include <optional>

#include "profiler/analysis/whatif/whatif.h"

/// How long a GEMM and a collective would take as one pipeline. The model and its constants are
/// the library's own, in core/fused/cost_model.h.
namespace weft::analysis::whatif {

/// What the unfused trace shows of a pair.
struct PairCosts {
  int ranks = 2;
  double gemm_ns = 0;
  double transfer_ns = 0;              ///< Without the wait for peers.
  double bytes = 0;                    ///< Of the whole matrix that travels; 0 if unknown.
  std::optional<double> weight_bytes;  ///< Of B, which each part of a split GEMM reads whole.
  std::size_t element_bytes = sizeof(float);
};

/// What it cannot show, since only a split GEMM pays it.
struct SplitCosts {
  bool on_gpu = false;
  double loss = 1;        ///< Multiplies each of the model's costs.
  double latency_ns = 0;  ///< Of one more collective.

  SplitCosts scaled(double factor) const { return {on_gpu, loss * factor, latency_ns * factor}; }
};

SplitCosts split_costs(Basis basis);

/// With as many chunks as the library would take. A gain too small for it to fuse counts as none.
double fused_ns(const PairCosts& pair, const SplitCosts& split);

}  // namespace weft::analysis::whatif
