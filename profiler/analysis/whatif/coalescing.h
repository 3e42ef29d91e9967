#pragma once

#include "profiler/analysis/whatif/rank_trace.h"

namespace weft::analysis::whatif {

/// The runs of small all-reduces that one call could replace, with what that would save.
std::vector<Site> find_small_runs(const RankTrace& rank);

}  // namespace weft::analysis::whatif
