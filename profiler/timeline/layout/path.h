#pragma once

#include "profiler/timeline/layout/layout.h"

namespace weft::timeline {

/// Paint it over the rows. It fades all but frame.path, underlines that on its tracks, and joins
/// its jumps. What lies on a folded track is shown on the heading or the strip that holds it. Where
/// many segments share a pixel, the one at its middle is shown, so the cost follows the pixels.
void lay_out_path(std::span<const Row> rows, const Frame& frame, Scene& scene);

}  // namespace weft::timeline
