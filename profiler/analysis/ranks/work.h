#pragma once

#include "profiler/analysis/ranks/rank_view.h"

namespace weft::analysis {

/// Finds each rank's basis, and which of its events are what work.
RankViews classify_ranks(const model::Run& run, const Roles& roles, const std::stop_token& stop);

/// Sets `is_empty` where a rank recorded nothing while another did. A rank without device work
/// among ranks with some has lost it, unless it communicates on the host.
void mark_empty_ranks(RankViews& ranks);

/// Sets `unprofiled`, from the rank's work and the starts of its captures.
void find_unprofiled_time(RankView& view);

/// The rule that decides what an event is, or would if it were work. Null if there is none.
const Verdict* verdict_of(const RankView& view, EventId event);

}  // namespace weft::analysis
