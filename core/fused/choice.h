#pragma once

#include "core/fused/cost_model.h"
#include "weft/fused.h"

namespace weft::core {

/// The work of one rank's block, which both fused ops do once for each rank.
struct BlockCosts {
  int ranks = 1;
  std::int64_t rows = 0;
  double flops = 0;
  double weight_bytes = 0;  ///< Of B, which each GEMM reads whole.
  double transfer_bytes = 0;
  bool sums_partials = false;  ///< The pipeline ends by reducing a block from each rank.
};

/// Predicts the unfused time and the pipeline's for each number of chunks, and takes the best that
/// `options` allow. The inputs are the same on all ranks, and so is the choice.
FusedReport choose_path(const FusedOptions& options, const BlockCosts& block,
                        const cost::Compute& compute, const cost::Link& link);

}  // namespace weft::core
