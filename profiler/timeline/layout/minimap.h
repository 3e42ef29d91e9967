#pragma once

#include "profiler/timeline/layout/layout.h"

namespace weft::timeline {

inline constexpr float kMinimapHeight = 30;

/// The frame that shows all the work in the kMinimapHeight below `top`.
Frame minimap_frame(const Frame& frame, float top);

/// The mean load of all ranks, compute above and communication below, with the search's matches
/// and a box around `in_view`. `map` is a minimap_frame().
void lay_out_minimap(const Frame& map, analysis::Interval in_view, Scene& scene);

}  // namespace weft::timeline
