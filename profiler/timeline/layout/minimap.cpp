#include "profiler/timeline/layout/minimap.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "profiler/timeline/layout/overlay.h"
#include "profiler/timeline/layout/strip.h"

namespace weft::timeline {
namespace {

constexpr float kMinimapCell = 2;

/// Bars that grow from `base_y` by up to `reach`, which is negative for upwards.
void add_load(float Load::*share, Color color, float base_y, float reach, const Frame& map,
              Scene& scene) {
  const std::vector<Load>& loads = map.landmarks->overview;
  const Rect span = map.rect_of(map.landmarks->work_extent, 0, 0);
  const auto bars = static_cast<std::size_t>(std::ceil(span.width() / kMinimapCell));
  for (std::size_t bar = 0; bar < bars; ++bar) {
    const std::size_t first = bar * loads.size() / bars;
    const std::size_t last = std::max((bar + 1) * loads.size() / bars, first + 1);
    float sum = 0;
    for (std::size_t part = first; part < last; ++part) sum += loads[part].*share;
    if (sum == 0) continue;
    const float mean = std::min(sum / static_cast<float>(last - first), 1.0F);
    const float tip_y = base_y + std::copysign(std::ceil(std::abs(reach) * mean), reach);
    const float left = span.left + static_cast<float>(bar) * kMinimapCell;
    scene.boxes.push_back(
        {{left, std::min(base_y, tip_y), left + kMinimapCell, std::max(base_y, tip_y)}, color});
  }
}

void add_minimap_matches(const Frame& map, Scene& scene) {
  if (map.matches == nullptr) return;
  std::vector<std::uint8_t> marked;
  for (std::size_t rank = 0; rank < map.matches->ranks.size(); ++rank) {
    if (map.matches->ranks[rank].events.empty()) continue;
    const Cells cells(map.for_rank(rank), kMinimapCell);
    const std::vector<std::uint8_t> shades = cells.shades(map.matches->ranks[rank].time, 1);
    marked.resize(cells.size());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (shades[i] == 0 || std::exchange(marked[i], 1) != 0) continue;
      scene.boxes.push_back(
          {{cells.left_of(i), map.area.top, cells.left_of(i + 1), map.area.top + 6}, kMatchColor});
    }
  }
}

}  // namespace

Frame minimap_frame(const Frame& frame, float top) {
  Frame map = frame;
  map.area.top = top;
  map.area.bottom = top + kMinimapHeight;
  map.viewport = default_viewport(*frame.landmarks);
  return map;
}

void lay_out_minimap(const Frame& map, analysis::Interval in_view, Scene& scene) {
  const Rect plot = map.plot();
  if (plot.width() < 1) return;
  const float middle = plot.top + kMinimapHeight / 2;
  const float reach = kMinimapHeight / 2 - 3;
  scene.boxes.push_back({plot, map.theme.panel});
  add_load(&Load::compute, kComputeColor, middle, -reach, map, scene);
  add_load(&Load::communication, kCommunicationColor, middle, reach, map, scene);
  add_load(&Load::exposed, kExposedColor, middle, reach, map, scene);

  Rect box = map.rect_of(in_view, plot.top, plot.bottom);
  box.left = std::min(box.left, box.right - 3);
  const Color dimming = {map.theme.background.rgb, 160};
  scene.boxes.push_back(
      {{plot.left, plot.top, std::max(box.left, plot.left), plot.bottom}, dimming});
  scene.boxes.push_back({{box.right, plot.top, plot.right, plot.bottom}, dimming});
  add_minimap_matches(map, scene);
  add_outline(box, 1, map.theme.muted_text, scene);
}

}  // namespace weft::timeline
