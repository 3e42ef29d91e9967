#pragma once

#include "profiler/timeline/theme.h"

namespace weft::gui {

/// In ImGui's byte order.
std::uint32_t packed(timeline::Color color);

/// Makes room for so many in all in the current ImGui window.
void reserve_quads(int count);

/// Paints into the current ImGui window.
void paint(const timeline::Scene& scene, const timeline::Rect& clip);

/// Begins a window with no frame that fills `area`. End it with ImGui::End().
void begin_panel(const char* name, const timeline::Rect& area, timeline::Color background,
                 float padding = 0);

/// A widget of wrapped text. Unlike ImGui::Text, it gives "%" no meaning.
void put_text(const std::string& text, timeline::Color color,
              timeline::Font font = timeline::Font::kBody, float wrap_x = 0);

}  // namespace weft::gui
