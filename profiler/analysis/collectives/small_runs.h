#pragma once

#include <cstddef>

#include "profiler/analysis/collectives/collectives.h"

/// What makes a run of small all-reduces, for the findings and the predictions alike.
namespace weft::analysis {

inline constexpr std::size_t kShortestSmallRun = 4;

/// Whether both are small all-reduces that one call could do. `compute` is their rank's.
bool continues_small_run(const Call& last, const Call& next, const IntervalSet& compute);

}  // namespace weft::analysis
