#include "profiler/timeline/plots/time_bars.h"

#include <fmt/format.h>

#include <cmath>

#include "profiler/timeline/plots/legend.h"
#include "storage/model/text.h"

namespace weft::timeline {
namespace {

using analysis::Breakdown;
using model::format_duration;

struct TimePart : LegendEntry {
  std::int64_t Breakdown::*ns = nullptr;
};

/// Exposed comes first, so that its ends line up from bar to bar.
std::vector<TimePart> time_parts(const Theme& theme) {
  return {{{"exposed", kExposedColor}, &Breakdown::exposed_comm_ns},
          {{"overlapped", kCommunicationColor}, &Breakdown::overlapped_ns},
          {{"compute only", kComputeColor}, &Breakdown::compute_only_ns},
          {{"copies", kCopyColor}, &Breakdown::copy_ns},
          {{"unknown", kUnknownColor}, &Breakdown::unknown_ns},
          {{"idle", theme.host}, &Breakdown::idle_ns}};
}

std::string describe_bar(const TimeBar& bar, std::span<const TimePart> parts) {
  std::string text =
      fmt::format("{}: {} exposed of {}", bar.name, format_duration(bar.time.exposed_comm_ns),
                  format_duration(bar.time.span_ns()));
  for (const TimePart& part : parts) {
    if (part.ns == &Breakdown::exposed_comm_ns) continue;
    text += fmt::format("\n{}  {}", part.name, format_duration(bar.time.*part.ns));
  }
  return text;
}

}  // namespace

Breakdown mean_step(const analysis::RankReport& rank) {
  const std::int64_t count =
      std::ranges::count(rank.steps, true, &analysis::StepBreakdown::is_whole);
  Breakdown mean;
  if (count == 0) return mean;
  for (const TimePart& part : time_parts(kLightTheme)) {
    for (const auto& step : rank.steps) mean.*part.ns += step.is_whole ? step.time.*part.ns : 0;
    mean.*part.ns /= count;
    mean.span.end_ns += mean.*part.ns;
  }
  return mean;
}

std::vector<TimeBar> most_unusual(std::vector<TimeBar> bars, std::size_t most) {
  if (bars.size() <= most) return bars;
  std::vector<Breakdown> times;
  times.reserve(bars.size());
  for (const TimeBar& bar : bars) times.push_back(bar.time);
  const auto usual = times.begin() + std::ssize(times) / 2;
  std::ranges::nth_element(times, usual, {}, &Breakdown::exposed_comm_ns);
  const auto oddness = [&](const TimeBar& bar) {
    return std::max(std::abs(bar.time.exposed_comm_ns - usual->exposed_comm_ns),
                    std::abs(bar.time.span_ns() - usual->span_ns()));
  };
  const std::size_t group = (bars.size() + most - 1) / most;
  std::vector<TimeBar> kept;
  for (std::size_t i = 0; i < bars.size(); ++i) {
    if (i % group == 0) kept.push_back(bars[i]);
    if (oddness(bars[i]) > oddness(kept.back())) kept.back() = bars[i];
  }
  return kept;
}

void lay_out_time_bars(std::span<const TimeBar> bars, const Canvas& canvas, Scene& scene) {
  constexpr float kColumnWidth = 70;
  constexpr float kTextHeight = 14;
  constexpr float kTallestThinBar = 5;          // It has no room for a gap or for hatching.
  constexpr float kNarrowestForFigures = 1000;  // Every column then leaves room for the legend.
  const auto& [area, theme, measure] = canvas;
  std::vector<TimePart> parts = time_parts(theme);
  std::erase_if(parts, [&](const TimePart& part) {
    return std::ranges::none_of(bars, [&](const TimeBar& bar) { return bar.time.*part.ns > 0; });
  });
  Rect plot = {area.left, area.top + kTimeBarsHeading, area.right, area.bottom};
  std::int64_t longest_ns = 1;
  for (const TimeBar& bar : bars) {
    longest_ns = std::max(longest_ns, bar.time.span_ns());
    plot.left = std::max(plot.left, area.left + std::ceil(measure(bar.name, Font::kSmall)) + 12);
  }
  const float pitch = std::min(plot.height() / static_cast<float>(bars.size()), kTallestTimeBar);
  const bool is_thin = pitch <= kTallestThinBar;
  const auto named_every = static_cast<std::size_t>(std::ceil(kTextHeight / pitch));
  const std::size_t columns =
      area.width() < kNarrowestForFigures || named_every > 1 ? 0 : parts.size();
  plot.right -= kColumnWidth * static_cast<float>(1 + columns);
  const auto x_of = [&](std::int64_t ns) {
    return std::round(plot.left +
                      plot.width() * static_cast<float>(ns) / static_cast<float>(longest_ns));
  };
  const auto add_cell = [&](std::size_t column, float y, std::string text, Color color) {
    scene.texts.push_back({plot.right + kColumnWidth * static_cast<float>(column + 1), y,
                           std::move(text), color, Font::kSmall, Align::kRight});
  };

  const Rect heading = {area.left, area.top, columns > 0 ? plot.right : area.right,
                        area.top + kLegendLineHeight};
  lay_out_legend(std::vector<LegendEntry>(parts.begin(), parts.end()), {heading, theme, measure},
                 scene);
  for (std::size_t i = 0; columns > 0 && i <= columns; ++i) {
    add_cell(i, area.top + 8, i == 0 ? "span" : parts[i - 1].name, theme.muted_text);
  }
  for (std::size_t i = 0; i < bars.size(); ++i) {
    const Breakdown& time = bars[i].time;
    const float top = plot.top + pitch * static_cast<float>(i);
    const float bottom = top + (is_thin ? pitch : pitch * 0.75F);
    std::int64_t sum_ns = 0;
    for (const TimePart& part : parts) {
      const float left = x_of(sum_ns);
      sum_ns += time.*part.ns;
      const Rect rect = {left, std::round(top), x_of(sum_ns), std::round(bottom)};
      if (rect.width() > 0)
        scene.boxes.push_back(is_thin ? Box{rect, part.color} : filled(rect, part.color));
    }
    scene.tooltips.push_back(
        {{area.left, top, area.right, top + pitch}, describe_bar(bars[i], parts)});
    if (i % named_every != 0) continue;
    const float y = std::min((top + bottom) / 2, area.bottom - kTextHeight / 2);
    scene.texts.push_back({area.left, y, bars[i].name, theme.text});
    for (std::size_t k = 0; k <= columns; ++k) {
      add_cell(k, y, format_duration(k == 0 ? time.span_ns() : time.*parts[k - 1].ns), theme.text);
    }
  }
}

}  // namespace weft::timeline
