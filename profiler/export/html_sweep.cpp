#include "profiler/export/html_sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "profiler/export/html_markup.h"
#include "profiler/timeline/viewport.h"
#include "storage/model/text.h"

namespace weft::writers::html {
namespace {

using Points = std::vector<analysis::SweepPoint>;

constexpr std::size_t kMostPoints = 48;
constexpr std::size_t kMostVariants = 4;

std::string microseconds(double us) { return model::format_duration(std::llround(us * 1e3)); }

std::string wrong_count(const analysis::SweepPoint& point) {
  return point.wrong ? model::format_count(*point.wrong) : "unchecked";
}

/// Evenly spread, with both ends.
Points thinned(const Points& points) {
  if (points.size() <= kMostPoints) return points;
  Points kept;
  for (std::size_t i = 0; i < kMostPoints; ++i) {
    kept.push_back(points[i * (points.size() - 1) / (kMostPoints - 1)]);
  }
  return kept;
}

/// Places run from 0 to 1.
struct Axis {
  std::vector<double> places;  ///< Of the points.
  std::vector<std::pair<double, std::string>> ticks;
};

Axis size_axis(const Points& points) {
  const auto log_of = [](std::int64_t bytes) { return std::log2(static_cast<double>(bytes)); };
  const double low = log_of(points.front().bytes);
  const double range = std::max(log_of(points.back().bytes) - low, 1e-9);
  Axis axis;
  for (const analysis::SweepPoint& point : points) {
    const double place = (log_of(point.bytes) - low) / range;
    axis.places.push_back(place);
    if (!axis.ticks.empty() && place - axis.ticks.back().first < 0.14) continue;
    axis.ticks.emplace_back(place, model::format_bytes(point.bytes));
  }
  return axis;
}

Axis bandwidth_axis(const Points& points) {
  double most = 1e-6;
  for (const auto& point : points) most = std::max(most, point.busbw_gbps.value_or(0));
  const std::vector<double> ticks = timeline::round_ticks(most, 5);
  Axis axis;
  for (const auto& point : points)
    axis.places.push_back(point.busbw_gbps.value_or(0) / ticks.back());
  for (const double tick : ticks) axis.ticks.emplace_back(tick / ticks.back(), figure(tick));
  return axis;
}

Axis time_axis(const Points& points) {
  Axis axis;
  for (const auto& point : points) axis.places.push_back(std::log10(std::max(point.time_us, 1e-3)));
  const auto ends = std::minmax_element(axis.places.begin(), axis.places.end());
  const auto low = static_cast<int>(std::floor(*ends.first));
  const int decades = static_cast<int>(std::floor(*ends.second)) + 1 - low;
  for (double& place : axis.places) place = (place - low) / decades;
  for (int i = 0; i <= decades; ++i) {
    axis.ticks.emplace_back(1.0 * i / decades, microseconds(std::pow(10, low + i)));
  }
  return axis;
}

std::string line_chart(std::string_view title, const Points& points, const Axis& up) {
  const auto x_of = [](double place) { return 64 + 446 * place; };
  const auto y_of = [](double place) { return 230 - 218 * place; };
  const Axis across = size_axis(points);
  std::string svg =
      fmt::format(R"(<div><h3>{}</h3><svg class="chart" viewBox="0 0 540 256" role="img">)", title);
  for (const auto& [place, label] : up.ticks) {
    svg += fmt::format(R"(<line x1="64" x2="510" y1="{0:.1f}" y2="{0:.1f}"/>)"
                       R"(<text x="56" y="{0:.1f}" dy="4" text-anchor="end">{1}</text>)",
                       y_of(place), label);
  }
  for (const auto& [place, label] : across.ticks) {
    svg += fmt::format(R"(<line x1="{0:.1f}" x2="{0:.1f}" y1="12" y2="234"/>)"
                       R"(<text x="{0:.1f}" y="250" text-anchor="middle">{1}</text>)",
                       x_of(place), label);
  }
  std::string line;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double x = x_of(across.places[i]);
    const double y = y_of(up.places[i]);
    line += fmt::format("{:.1f},{:.1f} ", x, y);
    svg += fmt::format(R"(<circle class="compute" cx="{:.1f}" cy="{:.1f}" r="3.5">)"
                       "<title>{}: {}, {} GB/s</title></circle>",
                       x, y, model::format_bytes(points[i].bytes), microseconds(points[i].time_us),
                       figure(points[i].busbw_gbps));
  }
  return fmt::format("{}<polyline points=\"{}\"/></svg></div>\n", svg, line);
}

std::string size_charts(const Points& points) {
  std::map<std::string, Points> variants;
  for (const analysis::SweepPoint& point : points) {
    if (point.bytes > 0) variants[point.variant].push_back(point);
  }
  std::erase_if(variants, [](const auto& entry) { return entry.second.size() < 2; });
  std::string markup;
  std::size_t drawn = 0;
  for (auto& [variant, all] : variants) {
    if (++drawn > kMostVariants) {
      return markup + note(fmt::format("{} of {} are drawn.", kMostVariants,
                                       count_of(variants.size(), "variant")));
    }
    std::stable_sort(all.begin(), all.end(),
                     [](const auto& a, const auto& b) { return a.bytes < b.bytes; });
    const Points line = thinned(all);
    markup +=
        "<div class=\"pair\">" +
        line_chart("Bus bandwidth in GB/s, " + text(variant, 60), line, bandwidth_axis(line)) +
        line_chart("Time of a call", line, time_axis(line)) + "</div>\n";
  }
  return markup;
}

std::string point_table(const Points& points) {
  double most_gbps = 0;
  for (const auto& point : points) most_gbps = std::max(most_gbps, point.busbw_gbps.value_or(0));
  std::vector<std::vector<std::string>> rows = {
      {"size", "type", "time", "algbw GB/s", "busbw GB/s", "", "wrong"}};
  for (const analysis::SweepPoint& point : points) {
    rows.push_back(
        {model::format_bytes(point.bytes), text(point.variant, 120), microseconds(point.time_us),
         figure(point.algbw_gbps), figure(point.busbw_gbps),
         "<div class=\"bar\">" + bar(point.busbw_gbps.value_or(0), most_gbps, "compute") + "</div>",
         wrong_count(point)});
  }
  return table("rlrrrwr", rows);
}

std::string fused_table(const Points& points) {
  std::vector<std::vector<std::string>> rows = {
      {"shape", "form", "", "time", "speed-up", "overlap efficiency", "wrong"}};
  for (const analysis::SweepPoint& point : points) {
    const double gemm_us = point.gemm_us.value_or(0);
    const double unfused_us = point.unfused_us.value_or(0);
    const double fused_us = point.fused_us.value_or(0);
    const double longest_us = std::max({gemm_us, unfused_us, fused_us});
    const auto bars = [&](double us) {
      return "<div class=\"bar\">" + bar(std::min(us, gemm_us), longest_us, "compute") +
             bar(us - gemm_us, longest_us, "exposed") + "</div>";
    };
    rows.push_back(
        {text(point.variant, 120), "GEMM alone", bars(gemm_us), microseconds(gemm_us), "", "", ""});
    rows.push_back({"", "unfused", bars(unfused_us), microseconds(unfused_us), "", "", ""});
    rows.push_back(
        {"", "fused", bars(fused_us), microseconds(fused_us), figure(unfused_us / fused_us) + "×",
         point.overlap_efficiency ? fmt::format("{:.2f}", *point.overlap_efficiency) : "–",
         wrong_count(point)});
  }
  return table("llwrrrr", rows) + note("The hatched part is the time beyond the GEMM alone.");
}

}  // namespace

std::string sweep_charts(const Points& points) {
  if (points.empty()) return "";
  const analysis::SweepPoint& first = points.front();
  std::string markup = note(
      fmt::format("{} on {} ranks, back end {}{}. These times come from a pass with no tracing.",
                  text(first.op, 60), first.ranks, text(first.backend, 60),
                  first.gpu.empty() ? "" : ", " + text(first.gpu, 60)));
  const Points listed = thinned(points);
  markup += first.fused_us ? fused_table(listed) : size_charts(points) + point_table(listed);
  if (listed.size() == points.size()) return markup;
  return markup +
         note(fmt::format("{} of {} are listed.", listed.size(), count_of(points.size(), "point")));
}

}  // namespace weft::writers::html
