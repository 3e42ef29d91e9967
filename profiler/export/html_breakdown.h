#pragma once

#include <string>

#include "profiler/analysis/report.h"

namespace weft::writers::html {

/// Where the time went, by rank and by step: a row each for a few, a column chart for many.
std::string breakdown_charts(const model::Run& run, const analysis::Report& report);

}  // namespace weft::writers::html
