#pragma once

#include <vector>

#include "profiler/analysis/work.h"

namespace weft::analysis {

/// Makes communication of the device work that the trace declares to be a collective, whatever it
/// is called: by its args, or by the range that launched it. A user's rule still goes first.
void mark_declared_communication(const model::Run& run, const model::Rank& rank,
                                 const std::vector<LabelVerdicts>& verdicts, RankWork& work);

}  // namespace weft::analysis
