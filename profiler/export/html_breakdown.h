#pragma once

#include <string>

#include "profiler/tables/report.h"
#include "profiler/timeline/theme.h"

namespace weft::writers::html {

/// Where the time went, by rank and by step, with the exact figures.
std::string breakdown_charts(tables::Results results, const timeline::Theme& theme);

}  // namespace weft::writers::html
