#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "profiler/timeline/layout/strip.h"

namespace weft::timeline {
namespace {

constexpr int kHeatSteps = 4;
constexpr float kMostHeatCells = 40'000;  // Bounds a frame's time: more ranks get wider cells.
constexpr float kNamePitch = 16;
constexpr float kExposedBarLength = 100;

/// A cell's shares of compute, communication, exposed time and waiting, as the digits of one
/// number.
constexpr int heat_of(int compute, int communication, int exposed, int waiting) {
  constexpr int kBase = kHeatSteps + 1;
  return ((compute * kBase + communication) * kBase + exposed) * kBase + waiting;
}

using HeatColors = std::array<Color, heat_of(kHeatSteps, kHeatSteps, kHeatSteps, kHeatSteps) + 1>;

/// Compute is pale, so that exposed time stands out by lightness as well as by hue.
HeatColors heat_colors(const Theme& theme) {
  const auto share = [](int steps) { return static_cast<float>(steps) / kHeatSteps; };
  HeatColors colors;
  for (int heat = 0; heat < std::ssize(colors); ++heat) {
    const auto digit = [&](int unit) { return heat / unit % (kHeatSteps + 1); };
    const int communication = digit(heat_of(0, 1, 0, 0));
    const int exposed = digit(heat_of(0, 0, 1, 0));
    Color color = mix(theme.panel, kComputeColor, 0.55F * share(digit(heat_of(1, 0, 0, 0))));
    if (communication > exposed) color = mix(color, kCommunicationColor, share(communication));
    color = mix(color, kExposedColor, share(exposed));
    colors[heat] = mix(color, theme.waiting, share(std::min(digit(1), exposed)));
  }
  return colors;
}

/// Lines have a pixel between them where they can spare it.
float heat_line_bottom(const Row& row, const Frame& frame) {
  return frame.y_of(row.bottom) - (row.height() > kWidestWithoutGap ? 1.0F : 0.0F);
}

/// What all the lines of a map share.
struct HeatGrid {
  HeatGrid(const Frame& frame, std::size_t lines)
      : cell_width(std::ceil(frame.plot().width() * static_cast<float>(lines) / kMostHeatCells)),
        colors(heat_colors(frame.theme)) {
    const std::size_t cells = Cells(frame, cell_width).size();
    for (std::size_t i = 0; i <= cells; ++i) {
      edges_x.push_back(frame.x_at(static_cast<double>(i) / static_cast<double>(cells)));
    }
  }

  float cell_width;
  HeatColors colors;
  std::vector<float> edges_x;
};

void add_heat_line(const IndexedRank& rank, const Row& row, const HeatGrid& grid,
                   const Frame& frame, Scene& scene) {
  const Cells cells(frame, grid.cell_width);
  const auto compute = cells.shades(rank.compute, kHeatSteps);
  const auto communication = cells.shades(rank.communication, kHeatSteps);
  const auto exposed = cells.shades(rank.exposed, kHeatSteps);
  const auto waiting = frame.landmarks->has_waiting
                           ? cells.shades(frame.landmarks->waiting[row.rank], kHeatSteps)
                           : std::vector<std::uint8_t>(cells.size());
  const auto color_at = [&](std::size_t i) {
    return grid.colors[heat_of(compute[i], communication[i], exposed[i], waiting[i])];
  };
  const float top = frame.y_of(row.top);
  const float bottom = heat_line_bottom(row, frame);
  for (std::size_t first = 0, last = 0; first < cells.size(); first = last) {
    const Color color = color_at(first);
    while (last < compute.size() && color_at(last) == color) ++last;
    if (color == grid.colors[0]) continue;
    Box& box = scene.boxes.emplace_back();
    box.rect = {grid.edges_x[first], top, grid.edges_x[last], bottom};
    box.color = color;
  }
  add_match_marks(row.rank, cells, {0, top, 0, bottom}, frame, scene);
}

void add_exposed_bars(const std::vector<Row>& lines, bool is_last, const Frame& frame,
                      Scene& scene) {
  std::vector<float> exposed_ns;
  for (const Row& row : lines) {
    const analysis::Interval window = frame.for_rank(row.rank).viewport.window();
    exposed_ns.push_back(
        static_cast<float>(frame.timeline().ranks[row.rank].exposed.covered_ns(window)));
  }
  const float most_ns = *std::max_element(exposed_ns.begin(), exposed_ns.end());
  const float right = frame.plot().left - 12;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (exposed_ns[i] == 0) continue;
    const float length = std::ceil(kExposedBarLength * exposed_ns[i] / most_ns);
    scene.boxes.push_back(
        {{right - length, frame.y_of(lines[i].top), right, heat_line_bottom(lines[i], frame)},
         mix(frame.theme.panel, kExposedColor, 0.6F)});
  }
  // The caption goes below the bars if no row follows them.
  const float below = is_last ? kNamePitch : 0;
  const float bottom = std::min(frame.y_of(lines.back().bottom) + below, frame.area.bottom);
  if (most_ns == 0 || lines.back().top - lines.front().top < kNamePitch) return;
  const std::string caption = "exposed time";
  const float left = right - frame.measure(caption, Font::kSmall) - 8;
  scene.boxes.push_back({{left, bottom - kNamePitch, right, bottom}, frame.theme.panel});
  scene.texts.push_back(
      {right - 4, bottom - 8, caption, frame.theme.text, Font::kSmall, Align::kRight});
}

void add_heat_names(const std::vector<Row>& lines, const Frame& frame, Scene& scene) {
  const auto late = std::ranges::find(lines, frame.landmarks->late_rank,
                                      [](const Row& row) { return std::optional(row.rank); });
  const float left = frame.area.left + 10;
  // A name keeps clear of the rows above and below its block of lines.
  const auto name_y = [&](std::size_t i) {
    std::size_t first = i;
    std::size_t last = i;
    while (first > 0 && lines[first - 1].bottom == lines[first].top) --first;
    while (last + 1 < lines.size() && lines[last].bottom == lines[last + 1].top) ++last;
    const float middle = std::round(lines[i].top + lines[i].height() / 2);
    const float top = std::max(lines[first].top, frame.scroll_y) + 7;
    const float bottom = std::min(lines[last].bottom, frame.scroll_y + frame.area.height()) - 7;
    return top > bottom ? std::nullopt : std::optional(frame.y_of(std::clamp(middle, top, bottom)));
  };
  const auto late_y = late != lines.end() ? name_y(late - lines.begin()) : std::nullopt;
  if (late_y) {
    add_badge(frame.timeline().ranks[late->rank].name + " late", left - kBadgePadding, *late_y,
              frame, scene);
  }
  const std::size_t stride =
      std::bit_ceil(static_cast<std::size_t>(std::ceil(1.5F * kNamePitch / lines[0].height())));
  float free_from = frame.area.top - kNamePitch;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const auto y = lines[i].rank % stride == 0 ? name_y(i) : std::nullopt;
    if (!y || *y < free_from || (late_y && std::abs(*y - *late_y) < kNamePitch)) continue;
    scene.texts.push_back(
        {left, *y, frame.timeline().ranks[lines[i].rank].name, frame.theme.muted_text});
    free_from = *y + kNamePitch;
  }
}

}  // namespace

void lay_out_heat_map(std::span<const Row> rows, const Frame& frame, Scene& scene) {
  std::vector<Row> lines;
  std::ranges::copy_if(rows, std::back_inserter(lines), &Row::is_heat_line);
  if (lines.empty()) return;
  const HeatGrid grid(frame, lines.size());
  for (const Row& row : lines) {
    add_heat_line(frame.timeline().ranks[row.rank], row, grid, frame.for_rank(row.rank), scene);
  }
  add_exposed_bars(lines, lines.back().bottom == rows.back().bottom, frame, scene);
  add_heat_names(lines, frame, scene);
}

}  // namespace weft::timeline
