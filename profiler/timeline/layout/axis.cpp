#include "profiler/timeline/layout/axis.h"

#include <fmt/format.h>

#include <algorithm>

#include "storage/model/text.h"

namespace weft::timeline {
namespace {

constexpr float kStepsHeight = 18;
constexpr float kTickSpacing = 90;   // Room for a label with many decimals.
constexpr float kClosestSteps = 40;  // Room for a step's number.

std::vector<Tick> ticks_of(const Frame& frame) {
  return make_ticks(frame.viewport, static_cast<int>(frame.plot().width() / kTickSpacing));
}

/// The steps in view. Where they crowd, it is every second, fourth, ... of them.
std::vector<StepMark> steps_to_mark(const Frame& frame) {
  const std::vector<StepMark>& steps = frame.landmarks->steps;
  const auto started_by = [&](std::int64_t ns) -> std::size_t {
    const auto started = [&](const StepMark& step) { return step.span.start_ns <= ns; };
    return std::partition_point(steps.begin(), steps.end(), started) - steps.begin();
  };
  const analysis::Interval window = frame.viewport.window();
  const std::size_t first = std::max<std::size_t>(started_by(window.start_ns), 1) - 1;
  const std::size_t last = started_by(window.end_ns);
  if (first >= last) return {};
  const float width =
      frame.x_of(steps[last - 1].span.end_ns) - frame.x_of(steps[first].span.start_ns);
  const auto most = static_cast<std::size_t>(width / kClosestSteps) + 2;
  std::size_t stride = 1;
  while ((last - first) / stride > most) stride *= 2;

  std::vector<StepMark> marked;
  for (std::size_t i = first - first % stride; i < last; i += stride) {
    StepMark step = steps[i];
    if (stride > 1) {
      step = {step.number,
              {step.span.start_ns, steps[std::min(i + stride, steps.size()) - 1].span.end_ns}};
    }
    if (i + stride < steps.size()) {
      step.span.end_ns = std::min(step.span.end_ns, steps[i + stride].span.start_ns);
    }
    if (step.span.touches(window)) marked.push_back(step);
  }
  return marked;
}

/// Steps overlap where one prefetches for the next, so a band's width does not tell its time.
void add_step_duration(const StepMark& step, const Rect& room, const Frame& frame, Scene& scene) {
  if (step.duration_ns == 0) return;
  const std::string time = model::format_duration(step.duration_ns);
  const Color color = step.is_slowest ? frame.theme.alert_text : frame.theme.muted_text;
  for (const std::string& label : {step.is_slowest ? time + ", slowest" : time, time}) {
    if (frame.measure(label, Font::kSmall) + 3 > room.width()) continue;
    scene.texts.push_back({room.left, (room.top + room.bottom) / 2, label, color});
    return;
  }
}

void add_steps(const Frame& frame, Scene& scene) {
  const float top = frame.area.top - kAxisHeight - kStepsHeight + 2;
  const float bottom = frame.area.top - kAxisHeight;
  const float middle = (top + bottom) / 2;
  scene.texts.push_back({frame.plot().left - 12, middle, "steps", frame.theme.muted_text,
                         Font::kSmall, Align::kRight});
  for (const StepMark& step : steps_to_mark(frame)) {
    const Rect rect = frame.rect_of(step.span, top, bottom);
    scene.boxes.push_back({rect, frame.theme.grid});
    if (frame.viewport.fraction_of(step.span.start_ns) >= 0) {
      scene.boxes.push_back({{rect.left, top, rect.left + 1, bottom}, frame.theme.text});
    }
    for (const std::string& label :
         {fmt::format("step {}", step.number), std::to_string(step.number)}) {
      if (frame.measure(label, Font::kSmall) + 8 > rect.width()) continue;
      scene.texts.push_back({rect.left + 5, middle, label, frame.theme.text});
      add_step_duration(
          step, {rect.left + 12 + frame.measure(label, Font::kSmall), top, rect.right, bottom},
          frame, scene);
      break;
    }
  }
}

}  // namespace

float axis_height(const Frame& frame) {
  return kAxisHeight + (frame.landmarks->steps.empty() ? 0 : kStepsHeight);
}

void lay_out_axis(const Frame& frame, Scene& scene) {
  if (frame.plot().width() < 1) return;
  if (!frame.landmarks->steps.empty()) add_steps(frame, scene);
  const Color color = frame.theme.muted_text;
  const float bottom = frame.area.top;
  scene.texts.push_back({frame.plot().left - 12, bottom - 12, "communication in view", color,
                         Font::kSmall, Align::kRight});
  float free_from = frame.plot().left - 6;
  for (Tick& tick : ticks_of(frame)) {
    const float x = frame.x_at(tick.fraction);
    scene.boxes.push_back({{x, bottom - 4, x + frame.pixel, bottom}, color});
    const float half = frame.measure(tick.label, Font::kSmall) / 2;
    if (x - half < free_from || x + half > frame.area.right) continue;
    free_from = x + half + 8;
    scene.texts.push_back(
        {x, bottom - 12, std::move(tick.label), color, Font::kSmall, Align::kCenter});
  }
}

void lay_out_grid(const Frame& frame, Scene& scene) {
  for (const Tick& tick : ticks_of(frame)) {
    const float x = frame.x_at(tick.fraction);
    scene.boxes.push_back(
        {{x, frame.area.top, x + frame.pixel, frame.area.bottom}, frame.theme.grid});
  }
}

void lay_out_step_lines(const Frame& frame, Scene& scene) {
  for (const StepMark& step : steps_to_mark(frame)) {
    if (frame.viewport.fraction_of(step.span.start_ns) < 0) continue;
    const float x = frame.x_of(step.span.start_ns);
    scene.boxes.push_back(
        {{x, frame.area.top, x + frame.pixel, frame.area.bottom}, {frame.theme.text.rgb, 110}});
  }
}

}  // namespace weft::timeline
