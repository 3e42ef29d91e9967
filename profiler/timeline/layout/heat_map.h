#pragma once

#include "profiler/timeline/layout/layout.h"

namespace weft::timeline {

/// Those of `rows` that are strips too low for a name. Each is a line of cells, coloured by what
/// matters most in them, beside a bar of the rank's exposed time in view. Some ranks are named.
void lay_out_heat_map(std::span<const Row> rows, const Frame& frame, Scene& scene);

}  // namespace weft::timeline
