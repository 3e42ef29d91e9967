#pragma once

#include <vector>

#include "profiler/analysis/collectives/collectives.h"
#include "profiler/analysis/findings/rank_view.h"

namespace weft::analysis {

/// Keeps the collectives that touch `window`, whole, and draws the totals and the late ranks from
/// those. Matching and clocks stay those of the whole run. The calls of the others stay too, with
/// kNoIndex for their collective.
Collectives narrow_collectives(const model::Run& run, const std::vector<RankView>& views,
                               Collectives all, Interval window);

}  // namespace weft::analysis
