#pragma once

#include <vector>

#include "profiler/analysis/report.h"

namespace weft::analysis {

/// What costs less than this share of the mean span is no finding.
inline constexpr double kLeastFindingShare = 0.03;

/// Puts the rest of a report in words, the dearest first.
std::vector<Finding> find_findings(const model::Run& run, const std::vector<RankView>& views,
                                   const Report& report);

}  // namespace weft::analysis
