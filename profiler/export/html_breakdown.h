#pragma once

#include <string>

#include "profiler/analysis/report.h"
#include "profiler/timeline/theme.h"

namespace weft::writers::html {

/// Where the time went, by rank and by step.
std::string breakdown_charts(const model::Run& run, const analysis::Report& report,
                             const timeline::Theme& theme);

}  // namespace weft::writers::html
