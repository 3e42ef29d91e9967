#include "gui/panels/panels.h"

#include <imgui.h>

#include "gui/draw/painter.h"

namespace weft::gui {
namespace {

void draw_page(App& app, View& view, const Rect& area) {
  switch (app.session.tab) {
    case Tab::kFindings:
      return draw_findings(app, view, area);
    case Tab::kDetails:
      return draw_details(app, view, area);
    case Tab::kPath:
      return draw_path(app, view, area);
    case Tab::kWhatIf:
      return draw_what_if(app, area);
    case Tab::kCollectives:
      return draw_collectives(app, view, area);
    case Tab::kKernels:
      return draw_kernels(app, view, area);
    case Tab::kPlots:
      return draw_plots(app, view, area);
    case Tab::kDifferences:
      return draw_differences(app, view, area);
    case Tab::kHang:
      if (HangView* hang = app.session.hang()) return draw_hang(app, *hang, area);
      return draw_findings(app, view, area);
  }
}

void draw_without_timeline(App& app, const Rect& area) {
  if (HangView* hang = app.session.hang()) return draw_hang(app, *hang, area);
  if (MapView* map = app.session.map()) return draw_map(app, *map, area);
  draw_notice(app, area);
}

/// A thin window along a panel's edge. Returns whether it is being dragged.
bool draw_edge(const char* name, const Rect& area, ImGuiMouseCursor cursor, const Theme& theme) {
  begin_panel(name, area, theme.panel);
  ImGui::InvisibleButton("edge", {area.width(), area.height()});
  const bool is_dragged = ImGui::IsItemActive();
  const bool is_lit = is_dragged || ImGui::IsItemHovered();
  if (is_lit) ImGui::SetMouseCursor(cursor);
  Rect line = area;
  if (!is_lit && cursor == ImGuiMouseCursor_ResizeEW) line.left = line.right - 1;
  if (!is_lit && cursor == ImGuiMouseCursor_ResizeNS) line.bottom = line.top + 1;
  paint({.boxes = {{line, is_lit ? theme.accent : theme.grid}}}, area);
  ImGui::End();
  return is_dragged;
}

}  // namespace

void draw_panels(App& app) {
  constexpr float kEdge = 4;
  apply_style(app.theme);
  const ImGuiIO& io = ImGui::GetIO();
  const auto places_now = [&] { return place_panels(app, io.DisplaySize.x, io.DisplaySize.y); };
  const Places places = places_now();
  const Rect search = draw_toolbar(app, places.toolbar);
  if (Rect runs = places.runs; runs.width() > 0) {
    const Rect edge = {runs.right - kEdge, runs.top, runs.right, runs.bottom};
    runs.right = edge.left;
    draw_run_list(app, runs);
    if (draw_edge("runs edge", edge, ImGuiMouseCursor_ResizeEW, app.theme)) {
      drag_runs_edge(app, places, io.MousePos.x + kEdge / 2);
    }
  }
  draw_status_bar(app, places.status);

  // Any panel may open another run, so each asks for the view anew.
  if (app.view() == nullptr) draw_without_timeline(app, places_now().middle);
  if (app.view() != nullptr) draw_search(app, *app.view(), search);
  if (app.view() != nullptr) {
    Rect tabs = places.tabs;
    const Rect edge = {tabs.left, tabs.top, tabs.right, tabs.top + kEdge};
    tabs.top = edge.bottom;
    draw_tabs(app, tabs);
    if (draw_edge("dock edge", edge, ImGuiMouseCursor_ResizeNS, app.theme)) {
      app.settings.dock_open = true;
      drag_dock_edge(app, places, io.MousePos.y - kEdge / 2);
    }
    if (places.page.height() > 0) draw_page(app, *app.view(), places.page);
  }
  if (const Rect notice = places_now().notice; notice.height() > 0) draw_ranks_notice(app, notice);
  if (app.view() != nullptr) draw_timelines(app, places.middle);
  draw_dialog(app);
}

}  // namespace weft::gui
