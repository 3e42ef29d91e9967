#pragma once

#include "profiler/timeline/layout/layout.h"

namespace weft::timeline {

inline constexpr float kAxisHeight = 24;

/// kAxisHeight, and room for the steps if the frame has any.
float axis_height(const Frame& frame);

/// Fills the axis_height() above frame.area.
void lay_out_axis(const Frame& frame, Scene& scene);

/// Lines down frame.area: at each tick, and where each step starts.
void lay_out_grid(const Frame& frame, Scene& scene);
void lay_out_step_lines(const Frame& frame, Scene& scene);

}  // namespace weft::timeline
