#include "gui/panels/size_plot.h"

#include <fmt/format.h>
#include <imgui.h>

#include <cmath>

#include "gui/draw/fonts.h"
#include "gui/draw/painter.h"
#include "gui/panels/widgets.h"
#include "profiler/timeline/labels.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

using timeline::Align;
using timeline::Font;

/// Sizes run from one power of two to another, and values from 0.
struct SizeAxes {
  timeline::Rect rect;
  int least_power = 62;
  int most_power = 0;
  std::vector<double> ticks;

  float x_of(double power) const {
    return rect.left +
           rect.width() * static_cast<float>((power - least_power) / (most_power - least_power));
  }
  float y_of(double value) const {
    return rect.bottom - rect.height() * static_cast<float>(value / ticks.back());
  }
  ImVec2 place(const CurvePoint& point) const {
    return {x_of(std::log2(static_cast<double>(point.bytes))), y_of(point.value)};
  }
};

SizeAxes fit_axes(const SizePlot& plot, const timeline::Rect& rect) {
  SizeAxes axes = {rect};
  double most = plot.reference;
  for (const Curve& curve : plot.curves) {
    for (const CurvePoint& point : curve.points) {
      const double power = std::log2(static_cast<double>(point.bytes));
      axes.least_power = std::min(axes.least_power, static_cast<int>(std::floor(power)));
      axes.most_power = std::max(axes.most_power, static_cast<int>(std::ceil(power)));
      most = std::max(most, point.value);
    }
  }
  if (axes.least_power == axes.most_power) {
    axes.least_power = std::max(axes.least_power - 1, 0);
    ++axes.most_power;
  }
  axes.ticks = timeline::round_ticks(most, std::max(static_cast<int>(rect.height() / 24), 2));
  return axes;
}

void add_size_axes(timeline::Scene& scene, const SizePlot& plot, const SizeAxes& axes,
                   const timeline::Theme& theme) {
  const timeline::Rect& rect = axes.rect;
  const auto add_level = [&](double value, timeline::Color color) {
    const float y = std::round(axes.y_of(value));
    scene.boxes.push_back({{rect.left, y, rect.right, y + 1}, color});
  };
  for (const double tick : axes.ticks) {
    add_level(tick, theme.grid);
    scene.texts.push_back({rect.left - 8, axes.y_of(tick), fmt::format("{:g}{}", tick, plot.unit),
                           theme.muted_text, Font::kSmall, Align::kRight});
  }
  if (plot.reference > 0) add_level(plot.reference, theme.muted_text);
  const auto powers = static_cast<float>(axes.most_power - axes.least_power);
  const int every = static_cast<int>(std::ceil(powers * 56 / std::max(rect.width(), 1.0F)));
  for (int power = std::min(axes.most_power, 62); power >= axes.least_power; power -= every) {
    const float x = std::round(axes.x_of(power));
    scene.boxes.push_back({{x, rect.bottom, x + 1, rect.bottom + 4}, theme.muted_text});
    scene.texts.push_back({x, rect.bottom + 13, model::format_bytes(std::int64_t{1} << power),
                           theme.muted_text, Font::kSmall, Align::kCenter});
  }
}

/// Each curve has a shape as well as an Okabe-Ito colour.
std::uint32_t curve_color(std::size_t curve) {
  constexpr std::array<std::uint32_t, 5> kColors = {0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7,
                                                    0x56B4E9};
  return packed({kColors[curve % kColors.size()]});
}

void put_marker(std::size_t curve, ImVec2 at) {
  constexpr std::array kCorners = {12, 4, 3};
  const int corners = kCorners[curve % kCorners.size()];
  ImGui::GetWindowDrawList()->AddNgonFilled(at, corners > 4 ? 3.0F : 4.5F, curve_color(curve),
                                            corners);
}

void put_curves(const App& app, const SizePlot& plot, const SizeAxes& axes) {
  const ImVec2 mouse = ImGui::GetMousePos();
  float nearest = 14;
  std::string tooltip;
  for (std::size_t i = 0; i < plot.curves.size(); ++i) {
    const Curve& curve = plot.curves[i];
    std::optional<ImVec2> last;
    for (const CurvePoint& point : curve.points) {
      const ImVec2 at = axes.place(point);
      if (last) ImGui::GetWindowDrawList()->AddLine(*last, at, curve_color(i), 1.5F);
      last = at;
      put_marker(i, at);
      const float distance = std::hypot(at.x - mouse.x, at.y - mouse.y);
      if (distance >= nearest) continue;
      nearest = distance;
      tooltip = fmt::format("{}, {}\n{}", curve.name, model::format_bytes(point.bytes), point.note);
    }
  }
  if (!tooltip.empty() && ImGui::IsWindowHovered()) put_tooltip(app, tooltip);
}

}  // namespace

void put_size_plot(const App& app, const SizePlot& plot, const timeline::Rect& area) {
  const timeline::Theme& theme = app.theme;
  const SizeAxes axes =
      fit_axes(plot, {area.left + 62, area.top + 30, area.right - 26, area.bottom - 38});
  timeline::Scene scene;
  scene.texts.push_back({area.left, area.top + 9,
                         timeline::elide(plot.title, area.width(), Font::kBold, text_width),
                         theme.text, Font::kBold});
  add_size_axes(scene, plot, axes, theme);
  float x = area.left + 4;
  const float y = area.bottom - 8;
  for (std::size_t i = 0; i < plot.curves.size(); ++i) {
    const float share = (area.right - x) / static_cast<float>(plot.curves.size() - i);
    const std::string name =
        timeline::elide(plot.curves[i].name, share - 20, Font::kSmall, text_width);
    put_marker(i, {x, y});
    if (const std::vector<CurvePoint>& points = plot.curves[i].points;
        points.size() == 1 && plot.curves.size() == 1) {
      const ImVec2 at = axes.place(points[0]);
      scene.texts.push_back(
          {at.x + 8, at.y, fmt::format("{:.3g}{}", points[0].value, plot.unit), theme.text});
    }
    scene.texts.push_back({x + 9, y, name, theme.muted_text});
    x += std::min(text_width(name, Font::kSmall) + 26, share);
  }
  paint(scene, area);
  put_curves(app, plot, axes);
}

}  // namespace weft::gui
