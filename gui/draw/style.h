#pragma once

#include "profiler/timeline/theme.h"

namespace weft::gui {

/// Makes ImGui's widgets match the timeline.
void apply_style(const timeline::Theme& theme);

}  // namespace weft::gui
