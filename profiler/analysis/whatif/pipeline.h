#pragma once

#include <optional>

#include "profiler/analysis/whatif/whatif.h"

/// How long a GEMM and a collective would take as one pipeline. Times are in ns, rates in bytes
/// per ns.
namespace weft::analysis::whatif {

/// What the unfused trace shows of a pair.
struct PairCosts {
  int ranks = 2;
  double gemm_ns = 0;
  double transfer_ns = 0;              ///< Without the wait for peers.
  double bytes = 0;                    ///< Of the whole matrix that travels; 0 if unknown.
  std::optional<double> weight_bytes;  ///< Of B, which each part of a split GEMM reads whole.
};

/// What it cannot show, since only a split GEMM pays it.
struct SplitCosts {
  double weight_rate = 1;
  double least_restart_ns = 0;  ///< Of one more GEMM, however small B is.
  double slowdown = 0;          ///< The share by which arithmetic slows beside transfers.
  double handoff_ns = 0;        ///< From one stream to the other.
  double latency_ns = 0;        ///< Of each transfer.
  double copy_ns_per_byte = 0;  ///< What moving a byte takes from the processor of the GEMM.

  /// Every loss times `factor`.
  SplitCosts scaled(double factor) const;
};

SplitCosts split_costs(Basis basis);

/// With each of the other ranks' blocks in `chunks` parts.
double pipeline_ns(const PairCosts& pair, const SplitCosts& split, int chunks);

/// With as many chunks as the library would take.
double fused_ns(const PairCosts& pair, const SplitCosts& split);

}  // namespace weft::analysis::whatif
