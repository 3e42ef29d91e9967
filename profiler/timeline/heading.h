#pragma once

#include "profiler/timeline/layout.h"

namespace weft::timeline {

inline constexpr float kHeadingHeight = 74;

/// The run's name, its paced or simulated label, one line of totals, and the legend, in the first
/// kHeadingHeight of frame.area. The totals are for `window`.
void lay_out_heading(const Timeline& timeline, analysis::Interval window, const Frame& frame,
                     Scene& scene);

/// "Warning: MESSAGE (3 times)", printable.
std::string describe_warning(const model::Warning& warning);

}  // namespace weft::timeline
