#include "profiler/export/picture.h"

#include <algorithm>
#include <cmath>

#include "profiler/analysis/report.h"
#include "profiler/tables/caveats.h"
#include "profiler/timeline/labels.h"
#include "profiler/timeline/layout/heading.h"
#include "weft/error.h"

namespace weft::writers {
namespace {

constexpr float kRowsBudget = 640;  // Ranks fold and shrink to fit in this height.
constexpr float kNoteHeight = 16;

timeline::Viewport viewport_for(const timeline::Landmarks& landmarks, analysis::Interval window) {
  if (window == analysis::kAllTime) return timeline::default_viewport(landmarks);
  const analysis::Interval shown = window.clipped_to(landmarks.extent);
  if (shown.start_ns >= shown.end_ns) {
    throw Error(ErrorCode::kInvalidArgument,
                "the window holds none of the run's time. Choose one within the run.");
  }
  return timeline::Viewport::showing(shown, landmarks.origin_ns);
}

}  // namespace

float baseline_of(const timeline::Text& text) {
  return std::round(text.middle_y + 0.36F * timeline::font_size(text.font));
}

Picture compose_picture(const analysis::Analysis& analysis, const ExportOptions& options,
                        const timeline::MeasureText& measure) {
  constexpr auto kMedium = timeline::Medium::kPicture;
  const timeline::Timeline indexed(analysis);
  const analysis::Report report = analysis::make_report(analysis);
  const timeline::Landmarks landmarks(indexed, report);
  const auto rows = timeline::stack_rows(
      indexed, timeline::default_arrangement(landmarks, kRowsBudget, kMedium), kMedium);
  const auto width = static_cast<float>(options.width);
  timeline::Frame frame = {.area = {kPageMargin, kPageMargin, width - kPageMargin, 0},
                           .viewport = viewport_for(landmarks, options.window),
                           .theme = timeline::theme_for(options.theme == "dark"),
                           .medium = kMedium,
                           .measure = measure,
                           .landmarks = &landmarks};

  Picture picture = {.width = width};
  timeline::Scene& scene = picture.scene;
  scene.boxes.push_back({{}, frame.theme.background});
  timeline::lay_out_heading(options.window, frame, scene);
  frame.area.top += timeline::kHeadingHeight;
  timeline::lay_out_figure(rows, frame, scene);

  float y = frame.area.bottom;
  for (const model::Warning& warning : analysis.run().warnings) {
    for (auto& line : timeline::wrap("Warning: " + tables::warning_text(warning),
                                     frame.area.width(), timeline::Font::kSmall, measure)) {
      y += kNoteHeight;
      scene.texts.push_back({kPageMargin, y, std::move(line), frame.theme.alert_text});
    }
  }
  picture.height = y + kPageMargin;
  scene.boxes.front().rect = {0, 0, picture.width, picture.height};
  return picture;
}

}  // namespace weft::writers
