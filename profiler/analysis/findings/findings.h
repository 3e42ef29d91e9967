#pragma once

#include <vector>

#include "profiler/analysis/report.h"

namespace weft::analysis {

/// Of the step. A smaller gain is within the difference between two runs of one job.
inline constexpr double kLeastGain = 0.03;

/// What would make the step shorter, the largest gain first. `report` is complete but for them.
std::vector<Finding> find_findings(const Analysis& analysis, const StepClock& clock,
                                   const Report& report);

}  // namespace weft::analysis
