#pragma once

#include <vector>

#include "profiler/analysis/report.h"

namespace weft::analysis {

/// Puts the rest of a report in words, the most costly first.
std::vector<Finding> find_findings(const Analysis& analysis, const Report& report);

}  // namespace weft::analysis
