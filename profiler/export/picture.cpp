#include "profiler/export/picture.h"

#include <algorithm>
#include <cmath>

#include "profiler/analysis/report.h"
#include "profiler/timeline/axis.h"
#include "profiler/timeline/heading.h"
#include "profiler/timeline/labels.h"
#include "weft/error.h"

namespace weft::writers {
namespace {

constexpr float kPageMargin = 20;
constexpr float kRowsBudget = 640;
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
  const timeline::Timeline lanes(analysis);
  const analysis::Report report = analysis::make_report(analysis);
  const timeline::Landmarks landmarks(lanes, report);
  const auto rows = timeline::stack_rows(
      lanes, timeline::default_arrangement(lanes, landmarks, kRowsBudget, kMedium), kMedium);
  const auto width = static_cast<float>(options.width);
  timeline::Frame frame = {
      .area = {kPageMargin, kPageMargin, width - kPageMargin, 0},
      .viewport = viewport_for(landmarks, options.window).counted_from(landmarks.origin_ns),
      .theme = options.theme == "dark" ? timeline::kDarkTheme : timeline::kLightTheme,
      .medium = kMedium,
      .measure = measure,
      .landmarks = &landmarks};

  Picture picture = {.width = width};
  timeline::Scene& scene = picture.scene;
  scene.boxes.push_back({{}, frame.theme.background});
  timeline::lay_out_heading(lanes, options.window, frame, scene);
  frame.area.top += timeline::kHeadingHeight + timeline::axis_height(frame) + 4;
  frame.area.bottom = frame.area.top + timeline::height_of(rows);
  timeline::lay_out_axis(frame, scene);
  timeline::lay_out_rows(lanes, rows, frame, scene);

  float y = frame.area.bottom;
  for (const model::Warning& warning : analysis.run().warnings) {
    for (auto& line : timeline::wrap(timeline::describe_warning(warning), frame.area.width(),
                                     timeline::Font::kSmall, measure)) {
      y += kNoteHeight;
      scene.texts.push_back({kPageMargin, y, std::move(line), frame.theme.alert_text});
    }
  }
  picture.height = y + kPageMargin;
  scene.boxes.front().rect = {0, 0, picture.width, picture.height};
  return picture;
}

}  // namespace weft::writers
