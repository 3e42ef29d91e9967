#pragma once

#include <vector>

#include "profiler/analysis/report.h"

namespace weft::analysis {

/// Of the step. A smaller gain is within the difference between two runs of one job.
inline constexpr double kLeastGain = 0.03;

/// Gives a report that has all else its predictions and findings.
void add_findings(const Analysis& analysis, const StepClock& clock, Report& report);

}  // namespace weft::analysis
