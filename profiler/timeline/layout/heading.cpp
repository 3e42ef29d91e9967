#include "profiler/timeline/layout/heading.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "profiler/tables/caveats.h"
#include "profiler/timeline/labels.h"
#include "profiler/timeline/layout/axis.h"
#include "profiler/timeline/layout/strip.h"
#include "profiler/timeline/plots/legend.h"
#include "storage/model/text.h"

namespace weft::timeline {
namespace {

/// Returns where it ends.
float add_title(const Frame& frame, float width, Font font, Scene& scene) {
  const model::Run& run = *frame.timeline().run;
  const std::vector<tables::Caveat> caveats = tables::caveats_of(run.attributes);
  const std::string caveat =
      caveats.empty() ? "" : elide(caveats.back().label, width - 16, Font::kBold, frame.measure);
  const float caveat_width = caveat.empty() ? 0 : frame.measure(caveat, Font::kBold) + 16;
  const std::string title =
      elide(model::printable(run.name), width - caveat_width - 14, font, frame.measure);
  const float y = frame.area.top + 12;
  scene.texts.push_back({frame.area.left, y, title, frame.theme.text, font});
  const float left = frame.area.left + frame.measure(title, font) + 14;
  if (caveat.empty()) return left;
  scene.boxes.push_back({{left, y - 11, left + caveat_width, y + 11}, kPacedColor});
  scene.texts.push_back({left + caveat_width / 2, y, caveat, text_color_on(kPacedColor),
                         Font::kBold, Align::kCenter});
  return left + caveat_width + 14;
}

/// Phrases that follow one another, as many as fit.
void add_totals(analysis::Interval window, float left, float y, const Frame& frame, Scene& scene) {
  const OverlapSum sum = frame.landmarks->sum_overlap(window);
  const std::int64_t span_ns = frame.landmarks->work_extent.clipped_to(window).length_ns();
  std::vector<std::string> parts = {
      model::counted(static_cast<std::int64_t>(sum.ranks), "rank") + " · " +
          model::format_duration(span_ns),
      sum.comm_ns == 0 ? " · no communication"
                       : fmt::format(" · {} of communication is exposed",
                                     describe_share(100 * (sum.exposed_ns / sum.comm_ns)))};
  if (sum.ranks > 1 && sum.most_exposed_ns > 0) {
    parts.push_back(fmt::format(", most on {} ({})",
                                frame.timeline().ranks[sum.most_exposed_rank].name,
                                model::format_duration(sum.most_exposed_ns)));
  }
  std::string line;
  for (const std::string& part : parts) {
    if (left + frame.measure(line + part, Font::kBody) > frame.area.right) break;
    line += part;
  }
  scene.texts.push_back({left, y, line, frame.theme.muted_text, Font::kBody});
}

}  // namespace

void lay_out_heading(analysis::Interval window, const Frame& frame, Scene& scene) {
  add_title(frame, frame.area.width(), Font::kTitle, scene);
  add_totals(window, frame.area.left, frame.area.top + 37, frame, scene);
}

void lay_out_headline(const Frame& frame, Scene& scene) {
  const float left = add_title(frame, frame.area.width() * 0.6F, Font::kBold, scene);
  add_totals(analysis::kAllTime, left, frame.area.top + 12, frame, scene);
}

void lay_out_figure(std::span<const Row> rows, Frame& frame, Scene& scene) {
  frame.area.bottom = frame.area.top + kLegendLineHeight;
  lay_out_legend(legend_of(*frame.landmarks, frame.theme), {frame.area, frame.theme, frame.measure},
                 scene);
  frame.area.top = frame.area.bottom + 9 + axis_height(frame);
  frame.area.bottom = frame.area.top + height_of(rows);
  lay_out_axis(frame, scene);
  lay_out_rows(rows, frame, scene);
}

}  // namespace weft::timeline
