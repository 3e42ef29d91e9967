#include <fmt/format.h>
#include <imgui.h>

#include <cmath>
#include <utility>

#include "gui/draw/painter.h"
#include "gui/panels/panels.h"
#include "gui/panels/widgets.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

/// Returns the index of the tooltip that it shows: of those at the pointer, the nearest.
std::optional<std::size_t> paint_plot_scene(const App& app, const Scene& scene, const Rect& area) {
  paint(scene, area);
  if (!ImGui::IsWindowHovered()) return std::nullopt;
  const ImVec2 mouse = ImGui::GetMousePos();
  std::optional<std::size_t> nearest;
  float least = HUGE_VALF;
  for (std::size_t i = 0; i < scene.tooltips.size(); ++i) {
    const Rect& rect = scene.tooltips[i].rect;
    const float distance =
        std::hypot(rect.left + rect.right - 2 * mouse.x, rect.top + rect.bottom - 2 * mouse.y);
    if (!rect.contains(mouse.x, mouse.y) || distance >= least) continue;
    nearest = i;
    least = distance;
  }
  if (nearest) put_tooltip(app, scene.tooltips[*nearest].text);
  return nearest;
}

void put_breakdown(App& app, View& view, const analysis::Report& report, const Rect& area) {
  Inspector& inspector = app.session.inspector();
  const std::optional<std::size_t> step = inspector.plotted_step();
  ImGui::SetCursorScreenPos({area.left, area.top});
  put_text(step ? fmt::format("Time by rank, step {}", report.steps[*step].number)
                : "Time by rank, whole run",
           app.theme.text, Font::kBold, -1);
  if (!report.steps.empty()) {
    ImGui::SameLine();
    if (ImGui::SmallButton("< step")) inspector.turn_plotted_step(-1);
    ImGui::SameLine(0, 4);
    if (ImGui::SmallButton("step >")) inspector.turn_plotted_step(1);
  }
  const Rect below = {area.left, area.top + 22, area.right, area.bottom};
  const auto pixels = static_cast<std::size_t>(below.height() - timeline::kTimeBarsHeading);
  const std::vector<timeline::TimeBar> bars = most_unusual(inspector.breakdown(), pixels);
  Scene scene;
  lay_out_time_bars(bars, {below, app.theme, text_width}, scene);
  const std::optional<std::size_t> hovered = paint_plot_scene(app, scene, area);
  if (!hovered || !ImGui::IsMouseClicked(ImGuiMouseButton_Left)) return;
  const timeline::TimeBar& bar = bars[*hovered];
  view.zoom_to(view.landmarks().aligned(bar.rank, bar.time.span), {&bar.rank, 1});
}

void put_plots(App& app, View& view, const analysis::Report& report, Rect area) {
  constexpr float kGap = 28;
  constexpr float kNarrowestPlot = 360;
  constexpr float kLowestPlot = 140;
  const std::vector<timeline::SizePlot> plots = app.session.size_plots();
  const bool has_breakdown = report.mean_span_ns > 0;
  if (const std::string& error = app.session.inspector().sweep_error(); !error.empty()) {
    put_text(error, app.theme.alert_text);
    area.top = ImGui::GetCursorScreenPos().y + ImGui::GetScrollY();
  }
  if (plots.empty() && !has_breakdown) {
    return put_placeholder(app, "Nothing to plot",
                           "A trace with kernels gives each rank's time. A sweep gives bandwidth "
                           "by size: weft bench all_reduce -b 1K -e 16M -f 2");
  }
  // Side by side if there is room, and otherwise stacked in a page that scrolls.
  const float count = static_cast<float>(plots.size()) + (has_breakdown ? 1 : 0);
  const float width = std::floor((area.width() - kGap * (count - 1)) / count);
  const bool is_stacked = width < kNarrowestPlot;
  const float height = std::max(area.height(), kLowestPlot);
  Rect cell = {area.left, area.top - ImGui::GetScrollY(),
               is_stacked ? area.right : area.left + width, 0};
  cell.bottom = cell.top + height;
  float bottom = cell.bottom;
  const auto next_cell = [&] {
    const float x = is_stacked ? 0 : width + kGap;
    const float y = is_stacked ? height + kGap / 2 : 0;
    bottom = cell.bottom;
    return std::exchange(cell, {cell.left + x, cell.top + y, cell.right + x, cell.bottom + y});
  };
  for (const timeline::SizePlot& plot : plots) {
    const Rect own = next_cell();
    Scene scene;
    lay_out_size_plot(plot, {own, app.theme, text_width}, scene);
    paint_plot_scene(app, scene, own);
  }
  if (has_breakdown) put_breakdown(app, view, report, next_cell());
  ImGui::SetCursorScreenPos({area.left, bottom - 6});
  ImGui::Dummy({0, 0});
}

}  // namespace

void draw_plots(App& app, View& view, const Rect& area) {
  begin_page("plots", app, area);
  if (const analysis::Report* report = report_or_placeholder(app, view)) {
    put_plots(app, view, *report, {area.left + 12, area.top + 8, area.right - 18, area.bottom - 4});
  }
  ImGui::End();
}

}  // namespace weft::gui
