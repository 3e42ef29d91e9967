#pragma once

#include <string>
#include <vector>

#include "profiler/analysis/diff/sweep.h"
#include "profiler/timeline/theme.h"

namespace weft::writers::html {

/// A benchmark's times: bandwidth against size, or a fused op beside its unfused form.
std::string sweep_charts(const std::vector<analysis::SweepPoint>& points,
                         const timeline::Theme& theme);

}  // namespace weft::writers::html
