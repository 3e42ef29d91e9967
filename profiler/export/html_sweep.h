#pragma once

#include <string>
#include <vector>

#include "profiler/analysis/diff/sweep.h"

namespace weft::writers::html {

/// A benchmark's times: bandwidth against size, or a fused op beside its unfused form.
std::string sweep_charts(const std::vector<analysis::SweepPoint>& points);

}  // namespace weft::writers::html
