#include <doctest/doctest.h>

#include <algorithm>

#include "profiler/timeline/plots/legend.h"
#include "profiler/timeline/plots/size_plot.h"
#include "profiler/timeline/plots/time_bars.h"
#include "profiler/timeline/viewport.h"
#include "tests/profiler/timeline/sample_run.h"

namespace weft::timeline {
namespace {

Canvas canvas_of(float width, float height) {
  return {{0, 0, width, height}, kLightTheme, test::six_pixels_a_byte};
}

bool has_text(const Scene& scene, std::string_view text) {
  return std::ranges::count(scene.texts, text, &Text::text) > 0;
}

}  // namespace

TEST_CASE("sweeps become curves in order of size, without the points that no axis can hold") {
  const std::vector<analysis::SweepPoint> points = {
      {.op = "all_reduce", .bytes = 64, .busbw_gbps = 2},
      {.op = "all_reduce", .bytes = 8, .busbw_gbps = 1},
      {.op = "barrier", .bytes = 0, .busbw_gbps = 0},
      {.op = "all_gather_matmul", .bytes = 32, .unfused_us = 30, .fused_us = 20},
      {.op = "all_gather_matmul", .bytes = 64, .unfused_us = 30, .fused_us = 0}};
  const std::vector<NamedSweep> sweeps = {{"run", points}};
  const SizePlot bandwidth = plot_sweeps(sweeps, tables::Unit::kGbps);
  REQUIRE(bandwidth.curves.size() == 1);
  CHECK(bandwidth.curves[0].points.at(0).bytes == 8);
  CHECK(bandwidth.curves[0].points.at(1).value == 2);
  const SizePlot speedup = plot_sweeps(sweeps, tables::Unit::kFactor);
  REQUIRE(speedup.curves.at(0).points.size() == 1);
  CHECK(speedup.curves[0].points[0].value == 1.5);
  CHECK(round_ticks(13, 4) == std::vector<double>{0, 5, 10, 15});
  CHECK(round_ticks(5e-324, 4) == std::vector<double>{0, 1});
}

TEST_CASE("times that grow tenfold with each doubling of size lie on a straight line") {
  const SizePlot plot = {"time", tables::Unit::kNs, {{"op", {{2, 1e3}, {4, 1e4}, {8, 1e5}}}}};
  Scene scene;
  lay_out_size_plot(plot, canvas_of(500, 300), scene);
  REQUIRE(scene.lines.size() == 2);
  const Line& first = scene.lines[0];
  CHECK(first.to_y < first.from_y);
  CHECK(scene.lines[1].to_x - first.to_x == doctest::Approx(first.to_x - first.from_x));
  CHECK(scene.lines[1].to_y - first.to_y == doctest::Approx(first.to_y - first.from_y));
  CHECK(scene.tooltips.at(1).rect.contains(first.to_x, first.to_y));
  CHECK(scene.tooltips.at(1).text.starts_with("op, 4 B: 10.0 us"));
}

TEST_CASE("a bar shows unknown time in proportion, and names only the parts that it has") {
  const std::vector<TimeBar> bars = {
      {"rank 0", {.span = {0, 400}, .compute_only_ns = 100, .unknown_ns = 300}}};
  Scene scene;
  lay_out_time_bars(bars, canvas_of(518, 100), scene);  // The name takes 48, and the span 70.
  const Box& last = scene.boxes.back();
  CHECK(last.color == kUnknownColor);
  CHECK(last.rect.width() == 300);
  CHECK(has_text(scene, "unknown"));
  CHECK_FALSE(has_text(scene, "copies"));
  CHECK(scene.tooltips.at(0).text.ends_with("unknown  300 ns"));
}

TEST_CASE("when bars are too many, an outlier stands for its neighbours") {
  std::vector<TimeBar> bars(1000, {"usual", {.span = {0, 100}, .exposed_comm_ns = 50}});
  bars[777] = {"odd", {.span = {0, 100}, .exposed_comm_ns = 1}};
  const std::vector<TimeBar> kept = most_unusual(bars, 10);
  REQUIRE(kept.size() == 10);
  CHECK(kept[7].name == "odd");
}

TEST_CASE("a legend goes on to a second line, and leaves out what does not fit there") {
  const std::vector<LegendEntry> entries = {{"first"}, {"second"}, {"third"}};
  Scene scene;
  lay_out_legend(entries, canvas_of(80, 2 * kLegendLineHeight), scene);
  REQUIRE(scene.texts.size() == 2);
  CHECK(scene.texts[1].x == scene.texts[0].x);
  CHECK(scene.texts[1].middle_y == scene.texts[0].middle_y + kLegendLineHeight);
}

}  // namespace weft::timeline
