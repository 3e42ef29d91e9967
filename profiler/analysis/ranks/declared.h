#pragma once

#include "profiler/analysis/ranks/rank_view.h"

namespace weft::analysis {

/// Makes communication of the device work that the trace declares to be a collective, whatever it
/// is called: by its args, or by the range that launched it. A user's rule still goes first.
void mark_declared_communication(RankView& view);

}  // namespace weft::analysis
