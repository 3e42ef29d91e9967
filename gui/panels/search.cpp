#include <imgui.h>

#include <array>
#include <cmath>
#include <utility>

#include "gui/draw/fonts.h"
#include "gui/draw/painter.h"
#include "gui/panels/panels.h"
#include "gui/panels/widgets.h"

namespace weft::gui {

void draw_search(App& app, View& view, const timeline::Rect& area) {
  begin_panel("search", area, app.theme.panel);
  Search& search = app.inspector().search;
  const std::string status = search.status();
  const float gap = 4;
  const float button = ImGui::GetFrameHeight();
  const float beside =
      status.empty() ? 0 : text_width(status, timeline::Font::kBody) + 2 * button + 4 * gap;

  std::array<char, 256> text{};
  search.typed().copy(text.data(), text.size() - 1);
  ImGui::SetCursorPosY(std::floor(std::max(area.height() - button, 0.0F) / 2));
  ImGui::SetNextItemWidth(std::max(area.width() - beside, 40.0F));
  if (std::exchange(search.wants_keyboard, false)) ImGui::SetKeyboardFocusHere();
  if (ImGui::InputTextWithHint("##search", "Search names  ( / )", text.data(), text.size(),
                               ImGuiInputTextFlags_AutoSelectAll)) {
    search.type(view, text.data());
  }
  if (!status.empty()) {
    ImGui::SameLine(0, gap);
    if (ImGui::ArrowButton("previous", ImGuiDir_Left)) app.perform(Command::kPreviousMatch);
    ImGui::SameLine(0, gap);
    if (ImGui::ArrowButton("next", ImGuiDir_Right)) app.perform(Command::kNextMatch);
    ImGui::SameLine(0, gap);
    put_text(status, app.theme.muted_text, timeline::Font::kBody, -1);
  }
  ImGui::End();
}

}  // namespace weft::gui
