#include <imgui.h>

#include <algorithm>
#include <cmath>

#include "gui/draw/controls.h"
#include "gui/panels/panels.h"
#include "gui/panels/widgets.h"

namespace weft::gui {
namespace {

constexpr float kHangMargin = 20;
constexpr float kWidestHang = 1400;  // Longer lines of text are hard to follow.

void paint_moved(Scene scene, ImVec2 by, const Rect& clip) {
  for (timeline::Box& box : scene.boxes) {
    const auto [left, top, right, bottom] = box.rect;
    box.rect = {left + by.x, top + by.y, right + by.x, bottom + by.y};
  }
  for (timeline::Text& text : scene.texts) {
    text.x += by.x;
    text.middle_y += by.y;
  }
  for (timeline::Line& line : scene.lines) {
    line = {line.from_x + by.x, line.from_y + by.y, line.to_x + by.x, line.to_y + by.y, line.color};
  }
  paint(scene, clip);
}

void draw_hang_picture(const App& app, HangView& hang, const Rect& area) {
  begin_panel("hang", area, app.theme.background);
  // The scroll bar always has its room, so that its coming does not change the layout.
  const float width = std::min(area.width() - ImGui::GetStyle().ScrollbarSize, kWidestHang);
  const timeline::HangPicture& picture =
      hang.lay_out({{kHangMargin, 12, std::floor(width) - kHangMargin, 0}, app.theme, text_width});
  const ImVec2 corner = ImGui::GetCursorScreenPos();
  const bool is_clicked = ImGui::InvisibleButton("picture", {width, picture.bottom + kHangMargin});
  const ImVec2 mouse = ImGui::GetIO().MousePos;
  const timeline::HangItem* item =
      ImGui::IsItemHovered() ? hang.item_at(mouse.x - corner.x, mouse.y - corner.y) : nullptr;
  if (is_clicked) hang.select(item != hang.selected() ? item : nullptr);
  if (item != nullptr) ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
  if (item != nullptr && item != hang.selected()) put_tooltip(app, item->text());
  paint_moved(picture.scene, corner, area);
  paint_moved(hang.highlight(), corner, area);
  ImGui::End();
}

void draw_hang_details(const App& app, const timeline::HangItem& item, const Rect& area) {
  constexpr float kButtonWidth = 64;
  begin_panel("hang details", area, app.theme.panel, 8);
  paint({.boxes = {{{area.left, area.top, area.right, area.top + 1}, app.theme.grid}}}, area);
  const float width = ImGui::GetContentRegionAvail().x;
  ImGui::AlignTextToFramePadding();
  put_line(item.title, app.theme.text, Font::kBold, width - kButtonWidth - 8);
  ImGui::SameLine(width - kButtonWidth);
  if (ImGui::Button("Copy", {kButtonWidth, 0})) ImGui::SetClipboardText(item.text().c_str());
  put_facts(app, item.facts, width);
  ImGui::End();
}

}  // namespace

void draw_hang(App& app, HangView& hang, const Rect& area) {
  Rect picture = area;
  if (const timeline::HangItem* item = hang.selected()) {
    const float wanted =
        52 + static_cast<float>(item->facts.size()) * (ImGui::GetTextLineHeight() + 3);
    picture.bottom -= std::round(std::min(wanted, area.height() / 2));
    draw_hang_details(app, *item, {area.left, picture.bottom, area.right, area.bottom});
  }
  draw_hang_picture(app, hang, picture);
}

}  // namespace weft::gui
