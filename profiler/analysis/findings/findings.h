#pragma once

#include <vector>

#include "profiler/analysis/report.h"

namespace weft::analysis {

/// Puts the rest of a report in words, the dearest first.
std::vector<Finding> find_findings(const model::Run& run, const std::vector<RankView>& views,
                                   const Report& report);

}  // namespace weft::analysis
