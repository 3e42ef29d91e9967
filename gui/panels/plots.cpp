#include <fmt/format.h>
#include <imgui.h>

#include <cmath>
#include <utility>

#include "gui/draw/fonts.h"
#include "gui/draw/painter.h"
#include "gui/panels/panels.h"
#include "gui/panels/size_plot.h"
#include "gui/panels/widgets.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

using timeline::Font;

timeline::Box part_box(std::size_t part, const timeline::Rect& rect, const timeline::Theme& theme) {
  const std::array colors = {timeline::kComputeColor, timeline::kCommunicationColor,
                             timeline::kExposedColor, timeline::kCopyColor, theme.grid};
  return {rect, colors[part], colors[part] == timeline::kExposedColor};
}

std::int64_t total_ns(const RankBar& bar) { return bar.span.length_ns(); }

std::string describe_bar(const View& view, const RankBar& bar) {
  std::string text =
      view.document().timeline.ranks[bar.rank].name + ", " + model::format_duration(total_ns(bar));
  for (std::size_t part = 0; part < kTimeParts.size(); ++part) {
    text += fmt::format("\n{}  {}", kTimeParts[part], model::format_duration(bar.parts_ns[part]));
  }
  return text;
}

void add_parts_legend(timeline::Scene& scene, float x, float y, const timeline::Theme& theme) {
  for (std::size_t part = 0; part < kTimeParts.size(); ++part) {
    scene.boxes.push_back(part_box(part, {x, y - 5, x + 10, y + 5}, theme));
    scene.texts.push_back({x + 14, y, kTimeParts[part], theme.muted_text});
    x += 26 + text_width(kTimeParts[part], Font::kSmall);
  }
}

/// Bars get thinner as ranks get more, and only as many are named as there is room for.
void put_bars(App& app, View& view, const std::vector<RankBar>& bars, const timeline::Rect& area) {
  constexpr float kNamePitch = 12;
  const timeline::Theme& theme = app.theme;
  const timeline::Rect plot = {area.left + 58, area.top, area.right - 56, area.bottom - 20};
  const float pitch = std::clamp(plot.height() / static_cast<float>(bars.size()), 0.01F, 30.0F);
  const auto named_every = static_cast<std::size_t>(std::ceil(kNamePitch / pitch));
  std::int64_t longest_ns = 1;
  for (const RankBar& bar : bars) longest_ns = std::max(longest_ns, total_ns(bar));
  const auto x_of = [&](std::int64_t ns) {
    return std::round(plot.left +
                      plot.width() * static_cast<float>(ns) / static_cast<float>(longest_ns));
  };
  timeline::Scene scene;
  for (std::size_t i = 0; i < bars.size(); ++i) {
    const RankBar& bar = bars[i];
    const float top = plot.top + pitch * static_cast<float>(i);
    const float bottom = top + (pitch > 5 ? pitch * 0.8F : pitch);
    std::int64_t sum_ns = 0;
    for (std::size_t part = 0; part < kTimeParts.size(); ++part) {
      const float left = x_of(sum_ns);
      sum_ns += bar.parts_ns[part];
      scene.boxes.push_back(
          part_box(part, {left, std::round(top), x_of(sum_ns), std::round(bottom)}, theme));
    }
    if (i % named_every == 0) {
      const float y = std::max((top + bottom) / 2, plot.top + 5);
      scene.texts.push_back(
          {area.left, y, view.document().timeline.ranks[bar.rank].name, theme.text});
      scene.texts.push_back({area.right, y, model::format_duration(sum_ns), theme.muted_text,
                             Font::kSmall, timeline::Align::kRight});
    }
    if (ImGui::IsWindowHovered() &&
        ImGui::IsMouseHoveringRect({area.left, top}, {area.right, top + pitch})) {
      put_tooltip(app, describe_bar(view, bar));
      if (ImGui::IsMouseClicked(ImGuiMouseButton_Left)) view.zoom_to(bar.span, {&bar.rank, 1});
    }
  }
  add_parts_legend(scene, plot.left,
                   std::min(plot.bottom, plot.top + pitch * static_cast<float>(bars.size())) + 11,
                   theme);
  paint(scene, {area.left, area.top - 2, area.right, area.bottom});
}

void put_breakdown(App& app, View& view, const analysis::Report& report,
                   const timeline::Rect& area) {
  Inspector& inspector = app.inspector();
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
  put_bars(app, view, inspector.breakdown(), {area.left, area.top + 24, area.right, area.bottom});
}

void put_plots(App& app, View& view, const analysis::Report& report, timeline::Rect area) {
  constexpr float kGap = 28;
  constexpr float kNarrowestPlot = 360;
  constexpr float kLowestPlot = 140;
  const std::vector<SizePlot> plots = app.size_plots();
  const bool has_breakdown = report.mean_span_ns > 0;
  if (const std::string& error = app.inspector().sweep_error(); !error.empty()) {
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
  timeline::Rect cell = {area.left, area.top - ImGui::GetScrollY(),
                         is_stacked ? area.right : area.left + width, 0};
  cell.bottom = cell.top + height;
  float bottom = cell.bottom;
  const auto next_cell = [&] {
    const float x = is_stacked ? 0 : width + kGap;
    const float y = is_stacked ? height + kGap / 2 : 0;
    bottom = cell.bottom;
    return std::exchange(cell, {cell.left + x, cell.top + y, cell.right + x, cell.bottom + y});
  };
  for (const SizePlot& plot : plots) put_size_plot(app, plot, next_cell());
  if (has_breakdown) put_breakdown(app, view, report, next_cell());
  ImGui::SetCursorScreenPos({area.left, bottom - 6});
  ImGui::Dummy({0, 0});
}

}  // namespace

void draw_plots(App& app, View& view, const timeline::Rect& area) {
  begin_page("plots", app, area);
  if (const analysis::Report* report = report_or_placeholder(app, view)) {
    put_plots(app, view, *report, {area.left + 12, area.top + 8, area.right - 12, area.bottom - 4});
  }
  ImGui::End();
}

}  // namespace weft::gui
