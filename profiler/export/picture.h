#pragma once

#include "profiler/export/export.h"
#include "profiler/timeline/scene.h"

namespace weft::writers {

inline constexpr float kPageMargin = 20;

/// A whole page, the same for every picture format: heading, axis, rows and warnings.
struct Picture {
  float width = 0;
  float height = 0;
  timeline::Scene scene;
};

/// Renderers disagree about how to centre a line, so its baseline is placed by hand.
float baseline_of(const timeline::Text& text);

Picture compose_picture(const analysis::Analysis& analysis, const ExportOptions& options,
                        const timeline::MeasureText& measure);

}  // namespace weft::writers
