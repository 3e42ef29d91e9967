#include <imgui.h>

#include <cmath>

#include "gui/draw/controls.h"
#include "gui/panels/panels.h"
#include "gui/panels/widgets.h"
#include "profiler/timeline/layout/overlay.h"

namespace weft::gui {

void draw_map(App& app, MapView& map, const Rect& area) {
  constexpr float kMargin = 20;
  begin_panel("map", area, app.theme.background);
  paint(map.lay_out({{area.left + kMargin, area.top + 12, area.right - kMargin, area.bottom - 8},
                     app.theme,
                     text_width}),
        area);
  const bool is_released = ImGui::InvisibleButton("cells", {area.width(), area.height()});
  const ImGuiIO& io = ImGui::GetIO();
  const ImVec2 from = io.MouseClickedPos[0];
  const bool is_dragged = (ImGui::IsItemActive() || is_released) &&
                          map.cells().contains(from.x, from.y) &&
                          std::abs(io.MousePos.x - from.x) > io.MouseDragThreshold;
  std::optional<MapChoice> choice;
  if (ImGui::IsItemHovered())
    choice = is_dragged ? map.choice_between(from.x, io.MousePos.x)
                        : map.choice_at(io.MousePos.x, io.MousePos.y);
  if (choice) {
    Scene outline;
    const auto [left, top, right, bottom] = choice->rect;
    timeline::add_outline({left - 1, top - 1, right + 1, bottom + 1}, 1, app.theme.text, outline);
    paint(outline, area);
    ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
    put_tooltip(app, choice->text);
  }
  ImGui::End();
  if (choice && is_released) app.session.open_from_map(*choice);
}

void draw_ranks_notice(App& app, const Rect& area) {
  begin_panel("ranks notice", area,
              timeline::mix(app.theme.panel, timeline::kCommunicationColor, 0.15F));
  const std::string text =
      model::printable(app.session.open_view().document().run.warnings.front().message);
  ImGui::SetCursorPos({8, std::floor((area.height() - ImGui::GetFrameHeight()) / 2)});
  const bool goes_back = ImGui::Button("Back to all ranks");
  ImGui::SameLine();
  put_line(text, app.theme.text, Font::kBody, ImGui::GetContentRegionAvail().x - 8);
  ImGui::End();
  if (goes_back) app.session.open(app.session.source());
}

}  // namespace weft::gui
