#include <imgui.h>

#include <cmath>

#include "gui/draw/fonts.h"
#include "gui/draw/painter.h"
#include "gui/draw/style.h"
#include "gui/panels/panels.h"
#include "gui/panels/widgets.h"

namespace weft::gui {
namespace {

using timeline::Font;

constexpr float kSideBarHeight = 26;
constexpr float kLowestTimeline = 100;
constexpr float kAnchorWidth = 130;

void put_anchor_choice(const App& app, Comparison& comparison) {
  const std::vector<Anchor>& anchors = comparison.anchors();
  put_text("Aligned at", app.theme.muted_text, Font::kBody, -1);
  ImGui::SameLine();
  ImGui::SetNextItemWidth(kAnchorWidth);
  if (!ImGui::BeginCombo("##anchor", anchors[comparison.anchor()].name.c_str())) return;
  for (std::size_t i = 0; i < anchors.size(); ++i) {
    ImGui::PushID(static_cast<int>(i));
    if (ImGui::Selectable(anchors[i].name.c_str(), i == comparison.anchor())) {
      comparison.anchor_at(i);
    }
    ImGui::PopID();
  }
  ImGui::EndCombo();
}

/// Names a side. The upper one also holds the controls. Returns whether to stop comparing.
bool draw_side_bar(const App& app, Comparison& comparison, Side side, const timeline::Rect& area) {
  constexpr float kControlsWidth = kAnchorWidth + 200;
  const timeline::Theme& theme = app.theme;
  const bool is_before = side == Side::kBefore;
  const bool has_focus = comparison.focus() == side;
  begin_panel(is_before ? "before" : "after", area,
              has_focus ? timeline::mix(theme.panel, accent_color(theme), 0.14F) : theme.panel);
  paint({.boxes = {{{area.left, area.top, area.right, area.top + 1}, theme.grid}}}, area);
  ImGui::PushStyleVar(ImGuiStyleVar_FramePadding, {7, 2});
  ImGui::SetCursorPos({10, std::floor((area.height() - ImGui::GetFrameHeight()) / 2)});
  ImGui::AlignTextToFramePadding();
  put_text(is_before ? "Before" : "After", has_focus ? accent_color(theme) : theme.text,
           Font::kBold, -1);
  ImGui::SameLine(66);
  put_line(comparison.name(side), theme.text, Font::kBody, area.width() - kControlsWidth - 74);
  bool stops = false;
  if (is_before && !comparison.anchors().empty()) {
    ImGui::SameLine(area.width() - kControlsWidth);
    put_anchor_choice(app, comparison);
    ImGui::SameLine();
    if (ImGui::Button("Swap")) comparison.swap_sides();
    ImGui::SameLine();
    stops = ImGui::Button("Close");
  } else if (!is_before) {
    const std::string note = "The tabs show the run clicked last";
    ImGui::SameLine(area.width() - text_width(note, Font::kBody) - 12);
    put_text(note, theme.muted_text, Font::kBody, -1);
  }
  ImGui::PopStyleVar();
  ImGui::End();
  return stops;
}

void draw_noticing_selection(App& app, View& view, const timeline::Rect& area) {
  const Selection before = view.selection();
  draw_timeline(app, view, area);
  if (view.selection() != before) app.notice_selection(view);
}

}  // namespace

void draw_timelines(App& app, const timeline::Rect& area) {
  Comparison* comparison = app.comparison();
  if (comparison == nullptr) return draw_noticing_selection(app, *app.view(), area);
  const float middle = std::round((area.top + area.bottom) / 2);
  bool stops = false;
  for (const Side side : {Side::kBefore, Side::kAfter}) {
    timeline::Rect half = area;
    (side == Side::kBefore ? half.bottom : half.top) = middle;
    const timeline::Rect bar = {half.left, half.top, half.right, half.top + kSideBarHeight};
    stops |= draw_side_bar(app, *comparison, side, bar);
    const ImVec2 mouse = ImGui::GetMousePos();
    if (ImGui::IsMouseClicked(ImGuiMouseButton_Left) && half.contains(mouse.x, mouse.y) &&
        app.dialog() == Dialog::kNone) {
      comparison->set_focus(side);
    }
    half.top = bar.bottom;
    comparison->update();
    if (half.height() >= kLowestTimeline) {
      draw_noticing_selection(app, comparison->view(side), half);
      continue;
    }
    begin_page(side == Side::kBefore ? "no room before" : "no room after", app, half);
    put_text("Fold the tabs or enlarge the window to see this run.", app.theme.muted_text);
    ImGui::End();
  }
  if (stops) app.toggle_comparison();
}

}  // namespace weft::gui
