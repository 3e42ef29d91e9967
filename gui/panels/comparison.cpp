#include <imgui.h>

#include <cmath>

#include "gui/draw/controls.h"
#include "gui/panels/panels.h"
#include "gui/panels/widgets.h"
#include "profiler/timeline/plots/legend.h"

namespace weft::gui {
namespace {

constexpr float kSideBarHeight = 26;
constexpr float kLowestTimeline = 100;
constexpr float kAnchorWidth = 130;

void put_anchor_choice(const App& app, Comparison& comparison) {
  const std::vector<Anchor>& anchors = comparison.anchors();
  put_text("Aligned at", app.theme.muted_text, Font::kBody, -1);
  ImGui::SameLine();
  std::vector<const char*> names;
  names.reserve(anchors.size());
  for (const Anchor& anchor : anchors) names.push_back(anchor.name.c_str());
  const int picked = choice_box("##anchor", names[comparison.anchor()], names, kAnchorWidth);
  if (picked >= 0) comparison.anchor_at(picked);
}

/// The legend is otherwise beside the minimap, for which a low pane has no room.
void paint_legend(const App& app, Comparison& comparison, const Rect& area) {
  const timeline::Landmarks& before = comparison.view(Side::kBefore).landmarks();
  const timeline::Landmarks& after = comparison.view(Side::kAfter).landmarks();
  Scene scene;
  lay_out_legend(legend_of(before.has_waiting ? before : after, app.theme),
                 {area, app.theme, text_width}, scene);
  paint(scene, area);
}

/// Names a side. The upper one also holds the controls, and the lower the legend. Returns whether
/// to stop comparing.
bool draw_side_bar(const App& app, Comparison& comparison, Side side, const Rect& area) {
  constexpr float kControlsWidth = kAnchorWidth + 200;
  constexpr float kLegendWidth = 416;
  const Theme& theme = app.theme;
  const bool is_before = side == Side::kBefore;
  const bool has_focus = comparison.focus() == side;
  begin_panel(is_before ? "before" : "after", area,
              has_focus ? timeline::mix(theme.panel, theme.accent, 0.14F) : theme.panel);
  paint({.boxes = {{{area.left, area.top, area.right, area.top + 1}, theme.grid}}}, area);
  ImGui::PushStyleVar(ImGuiStyleVar_FramePadding, {7, 2});
  ImGui::SetCursorPos({10, std::floor((area.height() - ImGui::GetFrameHeight()) / 2)});
  ImGui::AlignTextToFramePadding();
  const bool predicts = comparison.is_prediction();
  const char* title = is_before ? "Before" : "After";
  if (predicts) title = is_before ? "Traced" : "Predicted";
  const bool is_predicted = predicts && !is_before;
  const Color usual = has_focus ? theme.accent : theme.text;
  put_text(title, is_predicted ? theme.alert_text : usual, Font::kBold, -1);
  const float name_x = predicts ? 84 : 66;
  ImGui::SameLine(name_x);
  put_line(is_predicted ? "not measured" : comparison.name(side), theme.text, Font::kBody,
           area.width() - (is_before ? kControlsWidth : kLegendWidth) - name_x - 8);
  if (ImGui::IsWindowHovered() && ImGui::GetMousePos().x < area.left + name_x) {
    put_tooltip(app, "The tabs and the keys act on the run clicked last");
  }
  bool stops = false;
  if (is_before && !comparison.anchors().empty()) {
    ImGui::SameLine(area.width() - kControlsWidth);
    put_anchor_choice(app, comparison);
    ImGui::SameLine();
    if (!predicts) {
      if (ImGui::Button("Swap")) comparison.swap_sides();
      ImGui::SameLine();
    }
    stops = ImGui::Button("Close");
  } else if (!is_before) {
    paint_legend(app, comparison,
                 {area.right - kLegendWidth, area.top + 5, area.right - 8, area.bottom});
  }
  ImGui::PopStyleVar();
  ImGui::End();
  return stops;
}

/// A new selection turns to a tab that shows it.
void draw_noticing_selection(App& app, View& view, const Rect& area) {
  const Selection before = view.selection();
  draw_timeline(app, view, area);
  const Selection& now = view.selection();
  Tab& tab = app.session.tab;
  const bool is_in_table = tab == Tab::kWhatIf || (tab == Tab::kCollectives && now.collective) ||
                           (tab == Tab::kKernels && now.event);
  if (now != before && !now.empty() && !is_in_table) tab = Tab::kDetails;
}

}  // namespace

void draw_timelines(App& app, const Rect& area) {
  Comparison* comparison = app.session.comparison();
  if (comparison == nullptr) return draw_noticing_selection(app, *app.view(), area);
  const float middle = std::round((area.top + area.bottom) / 2);
  bool stops = false;
  for (const Side side : {Side::kBefore, Side::kAfter}) {
    Rect half = area;
    (side == Side::kBefore ? half.bottom : half.top) = middle;
    const Rect bar = {half.left, half.top, half.right, half.top + kSideBarHeight};
    stops |= draw_side_bar(app, *comparison, side, bar);
    const ImVec2 mouse = ImGui::GetMousePos();
    if (ImGui::IsMouseClicked(ImGuiMouseButton_Left) && half.contains(mouse.x, mouse.y) &&
        app.dialogs.shown == Dialog::kNone) {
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
  if (stops) app.session.toggle_comparison();
}

}  // namespace weft::gui
