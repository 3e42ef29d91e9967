#include "profiler/timeline/plots/size_plot.h"

#include <fmt/format.h>

#include <cmath>

#include "profiler/timeline/labels.h"
#include "profiler/timeline/viewport.h"
#include "storage/model/text.h"

namespace weft::timeline {
namespace {

using tables::duration_text;
using tables::Unit;

constexpr int kHighestPower = 62;  // Of two, that an int64 holds.

/// Leaves out a point that no axis can hold.
void add_point(SizePlot& plot, const std::string& name, CurvePoint point) {
  constexpr double kLargestValue = 1e18;  // The tick above it must fit in an int64.
  if (point.bytes <= 0 || !(point.value >= 0 && point.value <= kLargestValue)) return;
  auto curve = std::ranges::find(plot.curves, name, &Curve::name);
  if (curve == plot.curves.end()) curve = plot.curves.insert(curve, {name, {}});
  const auto after = std::ranges::upper_bound(curve->points, point.bytes, {}, &CurvePoint::bytes);
  curve->points.insert(after, std::move(point));
}

std::optional<CurvePoint> point_of(const analysis::SweepPoint& point, Unit unit) {
  if (point.fused_us.has_value() != (unit == Unit::kFactor)) return std::nullopt;
  if (point.fused_us && point.unfused_us) {
    return {{point.bytes, *point.unfused_us / *point.fused_us,
             fmt::format("{} unfused, {} fused ({})", duration_text(*point.unfused_us * 1e3),
                         duration_text(*point.fused_us * 1e3), model::printable(point.variant))}};
  }
  if (unit == Unit::kNs) return {{point.bytes, point.time_us * 1e3, ""}};
  if (point.fused_us || !point.busbw_gbps) return std::nullopt;
  return {{point.bytes, *point.busbw_gbps, duration_text(point.time_us * 1e3) + " a call"}};
}

/// Sizes run from one power of two to another, times between powers of ten, and the rest from 0.
struct SizeAxes {
  SizeAxes(const SizePlot& plot, const Rect& area)
      : rect(area), is_logarithmic(plot.unit == Unit::kNs) {
    constexpr float kClosestTicks = 24;
    double least = HUGE_VAL;
    double most = plot.unit == Unit::kFactor ? 1 : 0;
    for (const Curve& curve : plot.curves) {
      for (const CurvePoint& point : curve.points) {
        const double power = std::log2(static_cast<double>(point.bytes));
        least_power = std::min(least_power, static_cast<int>(std::floor(power)));
        most_power = std::max(most_power, static_cast<int>(std::ceil(power)));
        least = std::min(least, point.value);
        most = std::max(most, point.value);
      }
    }
    if (least_power == most_power) {
      least_power = std::max(least_power - 1, 0);
      ++most_power;
    }
    ticks = is_logarithmic
                ? std::vector{std::pow(10, std::floor(scaled(least)))}
                : round_ticks(most, std::max(static_cast<int>(rect.height() / kClosestTicks), 2));
    while (ticks.size() < 2 || ticks.back() < most) ticks.push_back(10 * ticks.back());
  }

  double scaled(double value) const {
    return is_logarithmic ? std::log10(std::max(value, 1.0)) : value;
  }
  float x_of(double power) const {
    return rect.left +
           rect.width() * static_cast<float>((power - least_power) / (most_power - least_power));
  }
  float y_of(double value) const {
    const double low = scaled(ticks.front());
    return rect.bottom -
           rect.height() * static_cast<float>((scaled(value) - low) / (scaled(ticks.back()) - low));
  }

  Rect rect;
  bool is_logarithmic;
  int least_power = kHighestPower;
  int most_power = 0;
  std::vector<double> ticks;
};

void add_size_axes(const SizeAxes& axes, Unit unit, const Theme& theme, Scene& scene) {
  constexpr float kClosestSizes = 56;  // Room for "512 KiB".
  const Rect& rect = axes.rect;
  const auto add_level = [&](double value, Color color) {
    const float y = std::round(axes.y_of(value));
    scene.boxes.push_back({{rect.left, y, rect.right, y + 1}, color});
  };
  for (const double tick : axes.ticks) {
    add_level(tick, theme.grid);
    scene.texts.push_back({rect.left - 8, axes.y_of(tick), tick == 0 ? "0" : spell(unit, tick),
                           theme.muted_text, Font::kSmall, Align::kRight});
  }
  if (unit == Unit::kFactor) add_level(1, theme.muted_text);
  const auto powers = static_cast<float>(axes.most_power - axes.least_power);
  const int every =
      static_cast<int>(std::ceil(powers * kClosestSizes / std::max(rect.width(), 1.0F)));
  for (int power = std::min(axes.most_power, kHighestPower); power >= axes.least_power;
       power -= every) {
    const float x = std::round(axes.x_of(power));
    scene.boxes.push_back({{x, rect.bottom, x + 1, rect.bottom + 4}, theme.muted_text});
    scene.texts.push_back({x, rect.bottom + 13, model::format_bytes(std::int64_t{1} << power),
                           theme.muted_text, Font::kSmall, Align::kCenter});
  }
}

/// Each curve has a shape as well as a colour: a dot, a diamond or a triangle.
Marker marker_of(std::size_t curve, float x, float y) {
  constexpr std::array kColors = {kComputeColor, kCommunicationColor, kCopyColor, kMatchColor,
                                  kDarkTheme.accent};
  constexpr std::array kCorners = {12, 4, 3};
  const int corners = kCorners[curve % kCorners.size()];
  return {x, y, corners > 4 ? 3.0F : 4.5F, corners, kColors[curve % kColors.size()]};
}

void add_curve(const SizePlot& plot, std::size_t index, const SizeAxes& axes, const Theme& theme,
               Scene& scene) {
  constexpr float kReach = 12;  // Of a tooltip, since the marker alone is hard to point at.
  const Curve& curve = plot.curves[index];
  std::optional<Marker> last;
  for (const CurvePoint& point : curve.points) {
    const float x = axes.x_of(std::log2(static_cast<double>(point.bytes)));
    const float y = axes.y_of(point.value);
    if (last) scene.lines.push_back({last->x, last->y, x, y, last->color});
    last = scene.markers.emplace_back(marker_of(index, x, y));
    const std::string value = spell(plot.unit, point.value);
    scene.tooltips.push_back({{x - kReach, y - kReach, x + kReach, y + kReach},
                              fmt::format("{}, {}: {}\n{}", curve.name,
                                          model::format_bytes(point.bytes), value, point.note)});
    if (plot.curves.size() == 1 && curve.points.size() == 1) {
      scene.texts.push_back({x + 8, y, value, theme.text});
    }
  }
}

}  // namespace

SizePlot plot_sweeps(std::span<const NamedSweep> sweeps, Unit unit) {
  constexpr std::size_t kLongestName = 120;  // Each tooltip repeats it.
  const char* what = unit == Unit::kFactor ? "Speed-up from fusing,"
                     : unit == Unit::kNs   ? "Time of a call"
                                           : "Bus bandwidth";
  SizePlot plot = {fmt::format("{} by message size", what), unit};
  for (const NamedSweep& sweep : sweeps) {
    for (const analysis::SweepPoint& point : sweep.points) {
      // A fused op's variant holds its shape, which is what its sweep varies.
      const std::string op = point.fused_us ? point.op : point.op + " " + point.variant;
      if (const std::optional<CurvePoint> plotted = point_of(point, unit)) {
        add_point(plot,
                  model::shortened(sweeps.size() > 1 ? sweep.name + ": " + op : op, kLongestName),
                  *plotted);
      }
    }
  }
  return plot;
}

SizePlot plot_traced_bandwidth(const analysis::Collectives& collectives) {
  constexpr std::size_t kMostSizes = 500;  // Uneven all-to-alls can each have a size of their own.
  const std::size_t count = std::min(collectives.totals.size(), kMostSizes);
  SizePlot plot = {count < collectives.totals.size()
                       ? fmt::format("Algorithm bandwidth of the {} most exposed sizes", count)
                       : "Algorithm bandwidth by message size"};
  for (const analysis::CollectiveTotal& total : std::span(collectives.totals).first(count)) {
    if (!total.bytes || !total.algbw_gbps) continue;
    add_point(
        plot, op_name(total.op),
        {*total.bytes, *total.algbw_gbps, fmt::format("mean of {}", total.collectives.size())});
  }
  return plot;
}

void lay_out_size_plot(const SizePlot& plot, const Canvas& canvas, Scene& scene) {
  const auto& [area, theme, measure] = canvas;
  const SizeAxes axes(plot, {area.left + 70, area.top + 30, area.right - 26, area.bottom - 38});
  scene.texts.push_back({area.left, area.top + 9,
                         elide(plot.title, area.width(), Font::kBold, measure), theme.text,
                         Font::kBold});
  add_size_axes(axes, plot.unit, theme, scene);
  float x = area.left + 4;
  for (std::size_t i = 0; i < plot.curves.size(); ++i) {
    add_curve(plot, i, axes, theme, scene);
    const float share = (area.right - x) / static_cast<float>(plot.curves.size() - i);
    const std::string name = elide(plot.curves[i].name, share - 20, Font::kSmall, measure);
    scene.markers.push_back(marker_of(i, x, area.bottom - 8));
    scene.texts.push_back({x + 9, area.bottom - 8, name, theme.muted_text});
    x += std::min(measure(name, Font::kSmall) + 26, share);
  }
}

}  // namespace weft::timeline
