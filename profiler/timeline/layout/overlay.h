#pragma once

#include "profiler/timeline/layout/layout.h"

namespace weft::timeline {

/// Four boxes, inside `rect`'s edge.
void add_outline(const Rect& rect, float thickness, Color color, Scene& scene);

/// Paint it over the rows, as a scene of its own: it dims their texts too. A collective is lit on
/// every rank, with its waiting apart from its transfer.
void lay_out_selection(std::span<const Row> rows, const Selection& selection, const Frame& frame,
                       Scene& scene);

/// A range's length, on the axis above frame.area.
void lay_out_range_length(analysis::Interval range, const Frame& frame, Scene& scene);

}  // namespace weft::timeline
