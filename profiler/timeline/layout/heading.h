#pragma once

#include "profiler/timeline/layout/layout.h"

namespace weft::timeline {

inline constexpr float kHeadingHeight = 54;

/// The run's name, its paced or simulated label, and one line of totals, in the first
/// kHeadingHeight of frame.area. The totals are for `window`.
void lay_out_heading(analysis::Interval window, const Frame& frame, Scene& scene);

inline constexpr float kHeadlineHeight = 30;

/// The name, the label and the whole run's totals on one line, to save a window's height.
void lay_out_headline(const Frame& frame, Scene& scene);

/// For a picture: the legend, the axis and all of `rows`, from the top of frame.area down. It
/// leaves frame.area around the rows.
void lay_out_figure(std::span<const Row> rows, Frame& frame, Scene& scene);

}  // namespace weft::timeline
