#pragma once

#include "gui/draw/fonts.h"
#include "profiler/timeline/theme.h"

namespace weft::gui {

using timeline::Color;
using timeline::Font;
using timeline::Rect;
using timeline::Scene;
using timeline::Theme;

/// In ImGui's byte order.
std::uint32_t packed(Color color);

/// Makes ImGui's widgets match the timeline.
void apply_style(const Theme& theme);

/// Makes room for so many in all in the current ImGui window.
void reserve_quads(int count);

/// Paints into the current ImGui window.
void paint(const Scene& scene, const Rect& clip);

/// Begins a window with no frame that fills `area`. End it with ImGui::End().
void begin_panel(const char* name, const Rect& area, Color background, float padding = 0);

/// A widget of wrapped text. Unlike ImGui::Text, it gives "%" no meaning.
void put_text(const std::string& text, Color color, Font font = Font::kBody, float wrap_x = 0);

}  // namespace weft::gui
