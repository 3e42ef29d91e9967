#pragma once

#include "profiler/timeline/scene.h"

struct ImFont;

namespace weft::gui {

/// Loads Inter, else DejaVu Sans, else the system's sans-serif, else ImGui's own font.
/// They are sharp at `scale` pixels to a logical one.
void load_fonts(float scale);

ImFont* font_for(timeline::Font font);

/// A timeline::MeasureText.
float text_width(std::string_view text, timeline::Font font);

}  // namespace weft::gui
