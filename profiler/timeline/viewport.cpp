#include "profiler/timeline/viewport.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace weft::timeline {
namespace {

constexpr double kShortestSpanNs = 10;  // Times are whole nanoseconds, so less shows no more.

double round_step(double at_least) {
  const double power = std::pow(10.0, std::floor(std::log10(at_least)));
  for (const double multiple : {1.0, 2.0, 5.0}) {
    if (multiple * power >= at_least) return multiple * power;
  }
  return 10 * power;
}

}  // namespace

Viewport Viewport::showing(analysis::Interval window, std::int64_t origin_ns) {
  return {origin_ns, static_cast<double>(window.start_ns - origin_ns),
          std::max(static_cast<double>(window.length_ns()), kShortestSpanNs)};
}

std::int64_t Viewport::time_at(double fraction) const {
  // Just short of the end, so that rounding cannot pass it.
  constexpr auto kFarthestNs = static_cast<double>(analysis::kAllTime.end_ns) * 0.99;
  const double offset_ns = std::clamp(start_ns + fraction * span_ns, -kFarthestNs, kFarthestNs);
  return origin_ns + std::llround(offset_ns);
}

Viewport Viewport::zoomed(double factor, double fraction) const {
  const double new_span_ns = std::max(span_ns / factor, kShortestSpanNs);
  return {origin_ns, start_ns + (span_ns - new_span_ns) * fraction, new_span_ns};
}

Viewport Viewport::panned(double fraction) const {
  return {origin_ns, start_ns + fraction * span_ns, span_ns};
}

Viewport Viewport::kept_near(analysis::Interval limits) const {
  const Viewport all = showing(limits, origin_ns);
  const double half_ns = std::min(span_ns / 2, all.span_ns);
  const double start = std::clamp(start_ns + (span_ns / 2 - half_ns), all.start_ns - half_ns,
                                  all.start_ns + all.span_ns - half_ns);
  return {origin_ns, start, 2 * half_ns};
}

std::vector<Tick> make_ticks(const Viewport& viewport, int most) {
  constexpr std::array<const char*, 4> kUnits = {"ns", "us", "ms", "s"};
  most = std::max(most, 1);
  const double step_ns = round_step(std::max(viewport.span_ns / most, 1.0));
  const double end_ns = viewport.start_ns + viewport.span_ns;
  const double largest_ns = std::max({std::abs(viewport.start_ns), std::abs(end_ns), 1.0});
  const int unit = std::min(static_cast<int>(std::log10(largest_ns)) / 3, 3);
  const int decimals = std::max(3 * unit - static_cast<int>(std::log10(step_ns * 1.01)), 0);

  std::vector<Tick> ticks;
  const double first = std::ceil(viewport.start_ns / step_ns);
  for (int i = 0; i <= most && (first + i) * step_ns <= end_ns; ++i) {
    const double ns = (first + i) * step_ns;
    const double value = ns / std::pow(1000.0, unit);
    ticks.push_back({(ns - viewport.start_ns) / viewport.span_ns,
                     ns == 0 ? "0" : fmt::format("{:.{}f} {}", value, decimals, kUnits[unit])});
  }
  return ticks;
}

std::vector<double> round_ticks(double most, int count) {
  if (!(most >= std::numeric_limits<double>::min())) return {0, 1};  // A step would round to 0.
  const double step = round_step(most / std::max(count, 1));
  std::vector<double> ticks = {0};
  while (ticks.back() < most) ticks.push_back(step * static_cast<double>(ticks.size()));
  return ticks;
}

}  // namespace weft::timeline
