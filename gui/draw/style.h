#pragma once

#include "profiler/timeline/theme.h"

namespace weft::gui {

/// Makes ImGui's widgets match the timeline.
void apply_style(const timeline::Theme& theme);

bool is_dark(const timeline::Theme& theme);

/// Marks what is chosen or has the focus. It reads as text on the theme's backgrounds.
timeline::Color accent_color(const timeline::Theme& theme);

}  // namespace weft::gui
