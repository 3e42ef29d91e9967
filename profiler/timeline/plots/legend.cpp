#include "profiler/timeline/plots/legend.h"

#include <cmath>

namespace weft::timeline {

std::vector<LegendEntry> legend_of(const Landmarks& landmarks, const Theme& theme) {
  std::vector<LegendEntry> entries = {
      {kind_name(Kind::kCompute), kComputeColor},
      {kind_name(Kind::kCommunication), kCommunicationColor},
      {"exposed", kExposedColor, "exposed: communication with no compute beside it"}};
  if (landmarks.has_waiting) entries.push_back({"waiting", theme.waiting, "waiting for a peer"});
  for (const Kind kind : {Kind::kUnknown, Kind::kCopy, Kind::kCall, Kind::kIdle}) {
    if (landmarks.timeline->has(kind)) entries.push_back({kind_name(kind), color_of(kind, theme)});
  }
  return entries;
}

void lay_out_legend(std::span<const LegendEntry> entries, const Canvas& canvas, Scene& scene) {
  constexpr float kNarrowestForLongNames = 720;  // On one line, they need about this much.
  const Rect& area = canvas.area;
  const bool is_wide = area.width() > kNarrowestForLongNames;
  float x = area.left;
  float y = std::round(area.top + kLegendLineHeight / 2);
  for (const LegendEntry& entry : entries) {
    const char* name = is_wide ? entry.long_name : entry.name;
    const float width = 18 + std::ceil(canvas.measure(name, Font::kSmall));
    if (x + width > area.right) {
      x = area.left;
      y += kLegendLineHeight;
    }
    if (y > area.bottom) return;
    scene.boxes.push_back(filled({x, y - 5, x + 14, y + 5}, entry.color));
    scene.texts.push_back({x + 18, y, name, canvas.theme.muted_text});
    x += width + (is_wide ? 18.0F : 10.0F);
  }
}

}  // namespace weft::timeline
