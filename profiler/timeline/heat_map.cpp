#include "profiler/timeline/heat_map.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "profiler/timeline/strip.h"

namespace weft::timeline {
namespace {

constexpr int kHeatSteps = 4;
constexpr float kMostHeatCells = 40'000;
constexpr float kNamePitch = 16;
constexpr float kExposedBarLength = 100;

/// One share of a cell in kHeatSteps, for each kind of time.
struct Heat {
  std::uint8_t compute = 0;
  std::uint8_t communication = 0;
  std::uint8_t exposed = 0;
  std::uint8_t waiting = 0;

  bool operator==(const Heat&) const = default;
};

/// Compute is pale, so that exposed time stands out by lightness as well as by hue.
Color heat_color(Heat heat, const Theme& theme) {
  const auto share = [](std::uint8_t steps) { return static_cast<float>(steps) / kHeatSteps; };
  Color color = mix(theme.panel, kComputeColor, 0.55F * share(heat.compute));
  if (heat.communication > heat.exposed) {
    color = mix(color, kCommunicationColor, share(heat.communication));
  }
  color = mix(color, kExposedColor, share(heat.exposed));
  return mix(color, theme.waiting, share(std::min(heat.waiting, heat.exposed)));
}

void add_heat_line(const RankLanes& rank, const Row& row, float cell_width, const Frame& frame,
                   Scene& scene) {
  const Cells cells(frame, cell_width);
  const auto compute = cells.shades(rank.compute, kHeatSteps);
  const auto communication = cells.shades(rank.communication, kHeatSteps);
  const auto exposed = cells.shades(rank.exposed, kHeatSteps);
  const auto waiting = frame.landmarks != nullptr && frame.landmarks->has_waiting
                           ? cells.shades(frame.landmarks->waiting[row.rank], kHeatSteps)
                           : std::vector<std::uint8_t>(cells.size());
  const auto heat_of = [&](std::size_t i) {
    return Heat{compute[i], communication[i], exposed[i], waiting[i]};
  };
  const auto edge_of = [&](std::size_t i) {
    return frame.x_at(static_cast<double>(i) / static_cast<double>(cells.size()));
  };
  const float top = frame.y_of(row.top);
  const float bottom = frame.y_of(row.bottom) - (row.height() > 4 ? 1.0F : 0.0F);
  for (std::size_t first = 0, last = 0; first < cells.size(); first = last) {
    while (last < cells.size() && heat_of(last) == heat_of(first)) ++last;
    if (heat_of(first) == Heat{}) continue;
    const Box box = {{edge_of(first), top, edge_of(last), bottom},
                     heat_color(heat_of(first), frame.theme)};
    Box& before = scene.boxes.back();
    if (first > 0 && before.color == box.color && before.rect.right == box.rect.left &&
        before.rect.top == top) {
      before.rect.right = box.rect.right;
    } else {
      scene.boxes.push_back(box);
    }
  }
  add_match_marks(row.rank, cells, {0, top, 0, bottom}, frame, scene);
}

void add_exposed_bars(const Timeline& timeline, const std::vector<Row>& lines, bool is_last,
                      const Frame& frame, Scene& scene) {
  std::vector<float> exposed_ns;
  for (const Row& row : lines) {
    const analysis::Interval window = frame.for_rank(row.rank).viewport.window();
    exposed_ns.push_back(static_cast<float>(timeline.ranks[row.rank].exposed.covered_ns(window)));
  }
  const float most_ns = *std::max_element(exposed_ns.begin(), exposed_ns.end());
  const float right = frame.plot().left - 12;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (exposed_ns[i] == 0) continue;
    const float length = std::ceil(kExposedBarLength * exposed_ns[i] / most_ns);
    const float gap = lines[i].height() > 4 ? 1 : 0;
    scene.boxes.push_back(
        {{right - length, frame.y_of(lines[i].top), right, frame.y_of(lines[i].bottom) - gap},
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

void add_heat_names(const Timeline& timeline, const std::vector<Row>& lines, const Frame& frame,
                    Scene& scene) {
  const auto late = std::find_if(lines.begin(), lines.end(), [&](const Row& row) {
    return frame.landmarks != nullptr && frame.landmarks->late_rank == row.rank;
  });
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
    add_badge(timeline.ranks[late->rank].name + " late", left - kBadgePadding, *late_y, frame,
              scene);
  }
  const std::size_t stride =
      std::bit_ceil(static_cast<std::size_t>(std::ceil(1.5F * kNamePitch / lines[0].height())));
  float free_from = frame.area.top - kNamePitch;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const auto y = lines[i].rank % stride == 0 ? name_y(i) : std::nullopt;
    if (!y || *y < free_from || (late_y && std::abs(*y - *late_y) < kNamePitch)) continue;
    scene.texts.push_back({left, *y, timeline.ranks[lines[i].rank].name, frame.theme.muted_text});
    free_from = *y + kNamePitch;
  }
}

}  // namespace

void lay_out_heat_map(const Timeline& timeline, std::span<const Row> rows, const Frame& frame,
                      Scene& scene) {
  std::vector<Row> lines;
  std::copy_if(rows.begin(), rows.end(), std::back_inserter(lines), [](const Row& row) {
    return row.kind == RowKind::kStrip && row.height() < kLowestNamedStrip;
  });
  if (lines.empty()) return;
  const float cell_width =
      std::ceil(frame.plot().width() * static_cast<float>(lines.size()) / kMostHeatCells);
  for (const Row& row : lines) {
    add_heat_line(timeline.ranks[row.rank], row, cell_width, frame.for_rank(row.rank), scene);
  }
  add_exposed_bars(timeline, lines, lines.back().bottom == rows.back().bottom, frame, scene);
  add_heat_names(timeline, lines, frame, scene);
}

}  // namespace weft::timeline
