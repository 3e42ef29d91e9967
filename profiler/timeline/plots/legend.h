#pragma once

#include <span>

#include "profiler/timeline/landmarks.h"
#include "profiler/timeline/theme.h"

namespace weft::timeline {

struct LegendEntry {
  const char* name = "";
  Color color;
  const char* long_name = name;  ///< For a wide legend.
};

/// The colours of a run's rows, the most important first.
std::vector<LegendEntry> legend_of(const Landmarks& landmarks, const Theme& theme);

inline constexpr float kLegendLineHeight = 15;

/// In lines from the top of canvas.area, as many as fit in it.
void lay_out_legend(std::span<const LegendEntry> entries, const Canvas& canvas, Scene& scene);

}  // namespace weft::timeline
