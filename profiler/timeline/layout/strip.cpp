#include "profiler/timeline/layout/strip.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "storage/model/text.h"

namespace weft::timeline {
namespace {

constexpr int kShades = 6;  // Few, so that neighbouring cells merge into one box.
constexpr float kLowestTwoLineStrip = 36;

/// One box for each stretch of cells that are about equally busy.
void add_band(const Coverage& coverage, const Cells& cells, int steps, const Box& band,
              Scene& scene) {
  const std::vector<std::uint8_t> shades = cells.shades(coverage, steps);
  for (std::size_t first = 0, last = 0; first < shades.size(); first = last) {
    while (last < shades.size() && shades[last] == shades[first]) ++last;
    if (shades[first] == 0) continue;
    Box& box = scene.boxes.emplace_back(band);
    box.rect.left = cells.left_of(first);
    box.rect.right = cells.left_of(last);
    box.color.alpha = static_cast<std::uint8_t>(255 * shades[first] / steps);
  }
}

void add_bands(const IndexedRank& rank, const Row& row, const Frame& frame, Scene& scene) {
  const Cells cells(frame, frame.pixel);
  const StripBands bands = bands_of(row, frame);
  const Rect& lower = bands.communication;
  add_band(rank.compute, cells, kShades, {bands.compute, kComputeColor}, scene);
  add_band(rank.communication, cells, kShades, {lower, kCommunicationColor}, scene);
  add_band(rank.exposed, cells, kShades, filled(lower, kExposedColor), scene);
  if (frame.landmarks->has_waiting) {
    const Rect foot = {0, lower.bottom - std::round(lower.height() / 3), 0, lower.bottom};
    add_band(frame.landmarks->waiting[row.rank], cells, kShades, {foot, frame.theme.waiting},
             scene);
  }
  add_match_marks(row.rank, cells, {0, frame.y_of(row.top) + 1, 0, bands.compute.top + 2}, frame,
                  scene);
}

void add_figures(const IndexedRank& rank, const Row& row, const Frame& frame, Scene& scene) {
  const analysis::RankFigures figures = rank.overlap_in(frame.viewport.window());
  const Theme& theme = frame.theme;
  const float left = frame.area.left + (frame.medium == Medium::kWindow ? 22.0F : 10.0F);
  const float right = frame.plot().left - 12;
  const float y = bands_of(row, frame).name_y;
  const bool has_two_lines = row.height() >= kLowestTwoLineStrip;
  const bool is_late = frame.landmarks->late_rank == row.rank;
  scene.texts.push_back({left, y, rank.name, theme.text, Font::kBold});
  if (figures.comm_ns > 0) {
    const std::int64_t exposed_ns = figures.exposed_comm_ns();
    scene.texts.push_back({right, y, model::format_duration(exposed_ns) + " exposed",
                           exposed_ns > 0 ? theme.alert_text : theme.muted_text,
                           has_two_lines ? Font::kBody : Font::kSmall, Align::kRight});
  }
  const float second_y = y + 16;
  if (is_late) {
    const float x = has_two_lines ? left : left + frame.measure(rank.name, Font::kBold) + 5;
    add_badge("late", x, has_two_lines ? second_y : y, frame, scene);
  } else if (has_two_lines && rank.view->basis == analysis::Basis::kHost) {
    scene.texts.push_back({left, second_y, "host", theme.muted_text});
  }
  if (!has_two_lines && figures.comm_ns > 0) return;
  scene.texts.push_back({right, has_two_lines ? second_y : y, describe_overlap(figures),
                         theme.muted_text, Font::kSmall, Align::kRight});
}

}  // namespace

StripBands bands_of(const Row& row, const Frame& frame) {
  const Rect all = {frame.plot().left, frame.y_of(row.top), frame.area.right,
                    frame.y_of(row.bottom)};
  const float middle = all.top + std::round(row.height() / 2);
  if (row.is_heat_line()) return {all, all, middle};
  const float band = std::round(row.height() * 0.35F);
  return {{all.left, middle - band, all.right, middle},
          {all.left, middle + 1, all.right, middle + 1 + band},
          row.height() >= kLowestTwoLineStrip ? middle - 8 : middle};
}

Cells::Cells(const Frame& frame, float width)
    : edges_ns_(static_cast<std::size_t>(std::ceil(frame.plot().width() / width)) + 1),
      inverse_lengths_(size()),
      left_(frame.plot().left),
      width_(frame.plot().width() / static_cast<float>(size())) {
  const Viewport& viewport = frame.viewport;
  const analysis::Interval window = viewport.window();
  const double span_ns = std::min(viewport.span_ns, static_cast<double>(window.length_ns()) + 1);
  const double cell_ns = span_ns / static_cast<double>(size());
  // As time_at() of each edge, which would take longer than the shading.
  const double lead_ns = std::clamp(
      0.5 + viewport.start_ns - static_cast<double>(window.start_ns - viewport.origin_ns), 0.0,
      1.0);
  for (int i = 0; i < std::ssize(edges_ns_); ++i) {
    edges_ns_[i] = window.start_ns + static_cast<std::int64_t>(lead_ns + i * cell_ns);
  }
  for (std::size_t i = 0; i < size(); ++i) {
    inverse_lengths_[i] = 1 / std::max(static_cast<float>(edges_ns_[i + 1] - edges_ns_[i]), 1.0F);
  }
  pixel_ns_ = static_cast<std::int64_t>(span_ns * frame.pixel / frame.plot().width());
}

std::vector<std::uint8_t> Cells::shades(const Coverage& coverage, int steps) const {
  const std::vector<std::int64_t> busy = coverage.between(edges_ns_, pixel_ns_);
  std::vector<std::uint8_t> shades(size());
  // Stores of bytes may alias a vector's own pointers, so the loop works on spans.
  const std::span<const std::int64_t> busy_ns = busy;
  const std::span<const float> inverse = inverse_lengths_;
  const std::span<std::uint8_t> out = shades;
  const auto scale = static_cast<float>(2 * steps);
  for (std::size_t i = 0; i < out.size(); ++i) {
    const int nearest =
        static_cast<int>(scale * static_cast<float>(busy_ns[i]) * inverse[i] + 1) >> 1;
    out[i] = static_cast<std::uint8_t>(std::clamp(nearest, busy_ns[i] > 0 ? 1 : 0, steps));
  }
  if (pixel_ns_ > 1) return shades;
  for (std::size_t i = 1; i < size(); ++i) {
    if (edges_ns_[i + 1] == edges_ns_[i]) shades[i] = shades[i - 1];  // Below a nanosecond a cell.
  }
  return shades;
}

void add_match_marks(std::size_t rank, const Cells& cells, const Rect& band, const Frame& frame,
                     Scene& scene) {
  if (frame.matches == nullptr || frame.matches->empty()) return;
  add_band(frame.matches->ranks[rank].time, cells, 1, {band, kMatchColor}, scene);
}

void add_badge(std::string_view text, float left, float middle_y, const Frame& frame,
               Scene& scene) {
  const float right = left + std::ceil(frame.measure(text, Font::kSmall)) + 2 * kBadgePadding;
  scene.boxes.push_back({{left, middle_y - 7, right, middle_y + 7}, frame.theme.text});
  scene.texts.push_back(
      {left + kBadgePadding, middle_y, std::string(text), frame.theme.background});
}

std::string describe_share(double pct) {
  if (pct > 0 && pct < 1) return "<1%";
  return pct > 99 && pct < 100 ? ">99%" : fmt::format("{:.0f}%", pct);
}

std::string describe_overlap(const analysis::RankFigures& figures) {
  const std::optional<double> pct = figures.overlap_pct();
  if (!pct) return "no communication";
  return fmt::format("{} of {} hidden", describe_share(*pct),
                     model::format_duration(figures.comm_ns));
}

void lay_out_strip(const IndexedRank& rank, const Row& row, const Frame& frame, Scene& scene) {
  add_figures(rank, row, frame, scene);
  add_bands(rank, row, frame, scene);
}

}  // namespace weft::timeline
