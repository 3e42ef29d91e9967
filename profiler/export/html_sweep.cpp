#include "profiler/export/html_sweep.h"

#include <fmt/format.h>

#include <algorithm>

#include "profiler/export/html_markup.h"
#include "profiler/export/svg.h"
#include "profiler/timeline/plots/size_plot.h"
#include "storage/model/text.h"

namespace weft::writers::html {
namespace {

using Points = std::vector<analysis::SweepPoint>;

// These bound the page's size.
constexpr std::size_t kMostPoints = 48;
constexpr std::size_t kMostVariants = 4;

std::string microseconds(double us) { return tables::duration_text(us * 1e3); }

std::string wrong_count(const analysis::SweepPoint& point) {
  return point.wrong ? model::format_count(*point.wrong) : "unchecked";
}

/// Evenly spread, with both ends.
template <typename Point>
std::vector<Point> thinned(const std::vector<Point>& points) {
  if (points.size() <= kMostPoints) return points;
  std::vector<Point> kept;
  for (std::size_t i = 0; i < kMostPoints; ++i) {
    kept.push_back(points[i * (points.size() - 1) / (kMostPoints - 1)]);
  }
  return kept;
}

std::string size_charts(const Points& points, const timeline::Theme& theme) {
  constexpr float kHeight = 290;
  const timeline::NamedSweep sweep = {.points = points};
  timeline::Scene scene;
  std::size_t variants = 0;
  timeline::Rect area = {0, 0, kInlineWidth / 2, kHeight};
  for (const auto unit : {tables::Unit::kGbps, tables::Unit::kNs}) {
    timeline::SizePlot plot = timeline::plot_sweeps({&sweep, 1}, unit);
    std::erase_if(plot.curves,
                  [](const timeline::Curve& curve) { return curve.points.size() < 2; });
    if (plot.curves.empty()) continue;
    variants = plot.curves.size();
    plot.curves.resize(std::min(variants, kMostVariants));
    for (timeline::Curve& curve : plot.curves) curve.points = thinned(curve.points);
    timeline::lay_out_size_plot(plot, {area, theme, estimate_width}, scene);
    area = {area.right, 0, kInlineWidth, kHeight};
  }
  if (variants == 0) return "";
  std::string chart = inline_svg(scene, kInlineWidth, kHeight, "Bandwidth and time by size");
  if (variants <= kMostVariants) return chart;
  return chart +
         note(fmt::format("{} of {} are drawn.", kMostVariants, count_of(variants, "variant")));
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
         point.overlap_efficiency ? fmt::format("{:.2f}", *point.overlap_efficiency) : "-",
         wrong_count(point)});
  }
  return table("llwrrrr", rows) + note("The hatched part is the time beyond the GEMM alone.");
}

}  // namespace

std::string sweep_charts(const Points& points, const timeline::Theme& theme) {
  if (points.empty()) return "";
  const analysis::SweepPoint& first = points.front();
  std::string markup = note(
      fmt::format("{} on {} ranks, back end {}{}. These times come from a pass with no tracing.",
                  text(first.op, 60), first.ranks, text(first.backend, 60),
                  first.gpu.empty() ? "" : ", " + text(first.gpu, 60)));
  const Points listed = thinned(points);
  markup += first.fused_us ? fused_table(listed) : size_charts(points, theme) + point_table(listed);
  if (listed.size() == points.size()) return markup;
  return markup +
         note(fmt::format("{} of {} are listed.", listed.size(), count_of(points.size(), "point")));
}

}  // namespace weft::writers::html
