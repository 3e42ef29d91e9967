#include <imgui.h>

#include "gui/draw/fonts.h"
#include "gui/draw/painter.h"
#include "gui/panels/panels.h"
#include "storage/model/text.h"

namespace weft::gui {

void draw_status_bar(App& app, const timeline::Rect& area) {
  constexpr std::array kHints = {
      "Ctrl+wheel or W, S: zoom", "Right drag or A, D: pan", "0: fit",
      "Drag: zoom to a range",    "Backspace: back",         "Click a rank: open or fold"};
  const timeline::Theme& theme = app.theme;
  begin_panel("status", area, theme.idle);
  if (const View* view = app.view()) {
    timeline::Scene scene;
    const float y = (area.top + area.bottom) / 2;
    const std::string span =
        model::format_duration(view->viewport().window().length_ns()) + " in view";
    scene.texts.push_back(
        {area.right - 12, y, span, theme.text, timeline::Font::kSmall, timeline::Align::kRight});
    const float limit = area.right - 36 - text_width(span, timeline::Font::kSmall);
    float x = area.left + 12;
    for (const char* hint : kHints) {
      const float width = text_width(hint, timeline::Font::kSmall);
      if (x + width > limit) break;
      scene.texts.push_back({x, y, hint, theme.muted_text});
      x += width + 26;
    }
    paint(scene, area);
  }
  ImGui::End();
}

}  // namespace weft::gui
