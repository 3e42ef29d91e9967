#pragma once

#include <array>

#include "profiler/analysis/whatif/rank_trace.h"

namespace weft::analysis::whatif {

enum PairKind : std::uint8_t { kGatherThenGemm, kGemmThenScatter, kGemmThenAllReduce, kPairKinds };

/// The exposed collectives that seem to feed a GEMM or to be fed by one, with what fusing would
/// save. By PairKind.
std::array<std::vector<Site>, kPairKinds> find_pairs(const RankTrace& rank);

/// The runs of small all-reduces that one call could replace, with what that would save.
std::vector<Site> find_small_runs(const RankTrace& rank);

}  // namespace weft::analysis::whatif
