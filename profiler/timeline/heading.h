#pragma once

#include "profiler/timeline/layout.h"

namespace weft::timeline {

inline constexpr float kHeadingHeight = 74;

/// The run's name, its paced or simulated label, one line of totals, and the legend, in the first
/// kHeadingHeight of frame.area. The totals are for `window`.
void lay_out_heading(const Timeline& timeline, analysis::Interval window, const Frame& frame,
                     Scene& scene);

inline constexpr float kHeadlineHeight = 30;

/// The name, the label and the whole run's totals on one line, to save a window's height.
void lay_out_headline(const Timeline& timeline, const Frame& frame, Scene& scene);

/// The colours of strips, on one or two `lines` of `area`.
void lay_out_key(const Rect& area, int lines, const Frame& frame, Scene& scene);

/// "Warning: MESSAGE (3 times)", printable.
std::string describe_warning(const model::Warning& warning);

}  // namespace weft::timeline
