#pragma once

#include "profiler/analysis/ranks/rank_view.h"

namespace weft::analysis {

/// Finds a rank's basis, and which of its events are what work.
void classify(RankView& view);

/// Sets `unprofiled`, from the rank's work and the starts of its captures.
void find_unprofiled_time(RankView& view);

/// The rule that decides what an event is, or would if it were work. Null if there is none.
const Verdict* verdict_of(const RankView& view, EventId event);

}  // namespace weft::analysis
