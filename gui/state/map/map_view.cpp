#include "gui/state/map/map_view.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "profiler/analysis/words.h"
#include "profiler/timeline/labels.h"
#include "storage/model/text.h"

namespace weft::gui {
namespace {

using timeline::Font;
using timeline::Rect;

constexpr float kMapHeadingHeight = 84;
constexpr float kStepLabelsWidth = 64;
constexpr float kStepBarsWidth = 130;
// The least in which a single odd cell is still seen, and can be pointed at.
constexpr float kNarrowestCell = 4;
constexpr float kLowestCell = 5;
constexpr float kTallestCell = 28;
constexpr float kMapFindingHeight = 40;
constexpr std::size_t kMostMapFindings = 4;
constexpr int kShades = 8;

/// Grey, for a deviation of less than one shade.
timeline::Color shade_of(int shade, const timeline::Theme& theme) {
  return timeline::mix(theme.idle, shade > 0 ? timeline::kExposedColor : timeline::kComputeColor,
                       static_cast<float>(std::abs(shade)) / kShades);
}

std::string step_label(const source::RunMap::Step& step) {
  return step.number ? fmt::format("step {}", *step.number) : "whole run";
}

}  // namespace

float MapView::Axis::edge(std::size_t part) const {
  return std::round(start + length * static_cast<float>(part) / static_cast<float>(parts));
}

std::size_t MapView::Axis::part_at(float place) const {
  const float part = (place + 0.5F - start) / length * static_cast<float>(parts);
  return static_cast<std::size_t>(std::clamp(part, 0.0F, static_cast<float>(parts - 1)));
}

const timeline::Scene& MapView::lay_out(const timeline::Canvas& canvas) {
  const Rect& area = canvas.area;
  const Rect& before = canvas_.area;
  if (canvas_.measure && canvas.theme.background == canvas_.theme.background &&
      area.left == before.left && area.right == before.right && area.bottom == before.bottom) {
    return scene_;
  }
  canvas_ = canvas;
  scene_ = {};
  choices_.clear();
  const auto findings =
      static_cast<float>(std::clamp<std::size_t>(map().findings.size(), 1, kMostMapFindings));
  const float below = std::min(104 + findings * kMapFindingHeight, area.height() / 2);
  const float height = std::clamp(area.height() - kMapHeadingHeight - below, kLowestCell,
                                  kTallestCell * static_cast<float>(map().steps.size()));
  cells_ = {area.left + kStepLabelsWidth, area.top + kMapHeadingHeight, area.right - kStepBarsWidth,
            area.top + kMapHeadingHeight + height};
  const auto axis = [](std::size_t size, float start, float length, float least) {
    return Axis{size, std::min(size, static_cast<std::size_t>(std::max(length / least, 1.0F))),
                start, length};
  };
  ranks_ = axis(map().numbers.size(), cells_.left, cells_.width(), kNarrowestCell);
  steps_ = axis(map().steps.size(), cells_.top, height, kLowestCell);
  // By the oddest rank's mean, so that one wild step does not bleach all the others. But
  // noise stays pale.
  const double full =
      std::max(std::ranges::max(map().mean_deviations), 3 * map().least_odd_deviation);
  add_heading(full);
  add_cells(full);
  add_steps();
  add_rank_axis();
  add_odd_ranks(cells_.bottom + 46);
  add_findings(cells_.bottom + 80);
  return scene_;
}

std::pair<std::size_t, std::size_t> MapView::most_unusual(std::size_t column,
                                                          std::size_t row) const {
  std::pair found(ranks_.first_in(column), steps_.first_in(row));
  double largest = 0;
  for (std::size_t rank = ranks_.first_in(column); rank < ranks_.first_in(column + 1); ++rank) {
    for (std::size_t step = steps_.first_in(row); step < steps_.first_in(row + 1); ++step) {
      const double size = std::abs(map().deviation(rank, step));
      if (size > largest) found = {rank, step};
      largest = std::max(largest, size);
    }
  }
  return found;
}

std::optional<MapChoice> MapView::choice_at(float x, float y) const {
  for (const MapChoice& choice : choices_) {
    if (choice.rect.contains(x, y)) return choice;
  }
  if (!cells_.contains(x, y)) return std::nullopt;
  const std::size_t column = ranks_.part_at(x);
  const std::size_t row = steps_.part_at(y);
  const auto [rank, step] = most_unusual(column, row);
  const source::RunMap::Cell& own = map().cell(rank, step);
  const source::RunMap::Cell& median = map().steps[step].median;
  const auto time = model::format_duration;
  std::string text =
      fmt::format("Rank {}, {}\n", map().numbers[rank], step_label(map().steps[step]));
  text +=
      own.duration_ns == 0
          ? "Not recorded"
          : fmt::format(
                "Compute {}, against {} on the median rank\nExposed communication {}, against {}",
                time(own.compute_ns), time(median.compute_ns), time(own.exposed_ns),
                time(median.exposed_ns));
  return MapChoice{
      {rank},
      step,
      text,
      {ranks_.edge(column), steps_.edge(row), ranks_.edge(column + 1), steps_.edge(row + 1)}};
}

MapChoice MapView::choice_between(float from_x, float to_x) const {
  const std::size_t first = ranks_.part_at(std::min(from_x, to_x));
  const std::size_t end = ranks_.part_at(std::max(from_x, to_x)) + 1;
  MapChoice choice = {.rect = {ranks_.edge(first), cells_.top, ranks_.edge(end), cells_.bottom}};
  choice.ranks.resize(ranks_.first_in(end) - ranks_.first_in(first));
  std::iota(choice.ranks.begin(), choice.ranks.end(), ranks_.first_in(first));
  choice.text =
      fmt::format("Ranks {} to {}\nIf they are too many to load, the most unusual are opened",
                  map().numbers[choice.ranks.front()], map().numbers[choice.ranks.back()]);
  return choice;
}

void MapView::add_text(float x, float y, float right, std::string_view text, timeline::Color color,
                       Font font) {
  const std::vector<std::string> lines =
      timeline::wrap(text, right - x - 12, font, canvas_.measure);
  if (!lines.empty())
    scene_.texts.push_back({x, y, lines[0] + (lines.size() > 1 ? "…" : ""), color, font});
}

float MapView::add_button(float x, float y, const std::string& label, MapChoice choice) {
  choice.rect = {x, y - 11, x + std::ceil(canvas_.measure(label, Font::kSmall)) + 16, y + 11};
  if (choice.rect.right > canvas_.area.right) return canvas_.area.right;
  scene_.boxes.push_back({choice.rect, canvas_.theme.idle});
  scene_.texts.push_back({x + 8, y, label, canvas_.theme.text});
  return choices_.emplace_back(std::move(choice)).rect.right + 6;
}

void MapView::add_heading(double full_deviation) {
  const Rect& area = canvas_.area;
  const timeline::Theme& theme = canvas_.theme;
  const source::RunInfo& run = map().run;
  float title_right = area.right;
  if (source::timeline_fits_memory(run.event_count)) {
    const std::string label = fmt::format(
        "Load all ranks ({})", model::format_bytes(source::timeline_bytes(run.event_count)));
    title_right -= std::ceil(canvas_.measure(label, Font::kSmall)) + 17;
    add_button(title_right, area.top + 12, label,
               {.text = "One timeline of them all takes about that much memory", .is_all = true});
  }
  add_text(area.left, area.top + 12, title_right, model::printable(run.name), theme.text,
           Font::kTitle);
  add_text(
      area.left, area.top + 34, area.right,
      fmt::format(
          "{} and {}. Click a cell or a finding, or drag across ranks, to load their timeline.",
          model::counted(run.rank_count, "rank"), model::counted(run.event_count, "event")),
      theme.muted_text);
  const float y = cells_.top - 16;
  float x = cells_.left;
  for (const auto& [shade, text] :
       {std::pair(kShades, fmt::format("computes longer or waits less, by {} of a step",
                                       analysis::percent_text(full_deviation, 1))),
        {0, "median rank"},
        {-kShades, "waits longer"}}) {
    if (x + 18 + canvas_.measure(text, Font::kSmall) > cells_.right) break;
    scene_.boxes.push_back({{x, y - 5, x + 14, y + 5}, shade_of(shade, theme)});
    scene_.texts.push_back({x + 18, y, text, theme.muted_text});
    x += 36 + std::ceil(canvas_.measure(text, Font::kSmall));
  }
  scene_.texts.push_back({cells_.right + 10, y, "Step time", theme.muted_text});
}

void MapView::add_cells(double full_deviation) {
  for (std::size_t row = 0; row < steps_.parts; ++row) {
    const float top = steps_.edge(row);
    const float bottom =
        steps_.edge(row + 1) - (steps_.edge(row + 1) - top > 2 * kLowestCell ? 1.0F : 0.0F);
    for (std::size_t column = 0; column < ranks_.parts; ++column) {
      const auto [rank, step] = most_unusual(column, row);
      const double share = std::clamp(map().deviation(rank, step) / full_deviation, -1.0, 1.0);
      const timeline::Color color =
          map().cell(rank, step).duration_ns == 0
              ? canvas_.theme.background
              : shade_of(static_cast<int>(std::lround(share * kShades)), canvas_.theme);
      if (column == 0 || scene_.boxes.back().color != color)
        scene_.boxes.push_back({{ranks_.edge(column), top, 0, bottom}, color});
      scene_.boxes.back().rect.right = ranks_.edge(column + 1);
    }
  }
}

void MapView::add_steps() {
  constexpr float kLabelHeight = 14;
  constexpr float kLongestBar = 60;
  const auto duration_of = [](const source::RunMap::Step& step) { return step.median.duration_ns; };
  const std::int64_t longest_ns =
      std::max<std::int64_t>(duration_of(std::ranges::max(map().steps, {}, duration_of)), 1);
  float free_y = cells_.top;
  for (std::size_t row = 0; row < steps_.parts; ++row) {
    const auto shared =
        std::span(map().steps)
            .subspan(steps_.first_in(row), steps_.first_in(row + 1) - steps_.first_in(row));
    const source::RunMap::Step step = std::ranges::max(shared, {}, duration_of);
    const float x = cells_.right + 10;
    const float length =
        kLongestBar * static_cast<float>(duration_of(step)) / static_cast<float>(longest_ns);
    const float y = std::round((steps_.edge(row) + steps_.edge(row + 1)) / 2);
    scene_.boxes.push_back(
        {{x, steps_.edge(row), x + length, steps_.edge(row + 1) - 1}, canvas_.theme.host});
    if (y < free_y) continue;
    free_y = y + kLabelHeight;
    scene_.texts.push_back({cells_.left - 8, y, step_label(step), canvas_.theme.muted_text,
                            Font::kSmall, timeline::Align::kRight});
    scene_.texts.push_back({x + kLongestBar + 6, y, model::format_duration(duration_of(step)),
                            canvas_.theme.muted_text});
  }
}

void MapView::add_rank_axis() {
  constexpr float kLeastApart = 64;
  const float pitch = cells_.width() / static_cast<float>(ranks_.size);
  std::size_t stride = 1;  // Jobs are laid out in powers of two.
  while (pitch * static_cast<float>(stride) < kLeastApart && stride < ranks_.size) stride *= 2;
  for (std::size_t rank = 0; rank < ranks_.size; rank += stride) {
    const float x = std::round(cells_.left + pitch * static_cast<float>(rank));
    scene_.boxes.push_back({{x, cells_.bottom, x + 1, cells_.bottom + 18}, canvas_.theme.grid});
    scene_.texts.push_back({x + 4, cells_.bottom + 12,
                            (rank == 0 ? "rank " : "") + std::to_string(map().numbers[rank]),
                            canvas_.theme.muted_text});
  }
}

void MapView::add_odd_ranks(float y) {
  const timeline::Theme& theme = canvas_.theme;
  std::vector<std::size_t> ranks(ranks_.size);
  std::iota(ranks.begin(), ranks.end(), 0);
  std::erase_if(ranks, [&](std::size_t rank) { return !map().is_odd(rank); });
  std::ranges::stable_sort(ranks, std::greater(),
                           [&](std::size_t rank) { return map().mean_deviations[rank]; });
  const std::string title =
      ranks.empty() ? "No rank stands out over the whole run" : "Odd ones out";
  scene_.texts.push_back({canvas_.area.left, y, title, theme.text, Font::kBold});
  float x = std::round(canvas_.area.left + canvas_.measure(title, Font::kBold) + 12);
  for (const std::size_t rank : ranks) {
    const std::string share = analysis::percent_text(map().mean_deviations[rank], 1);
    x = add_button(
        x, y, fmt::format("rank {}: {}", map().numbers[rank], share),
        {{rank}, {}, fmt::format("On average it is {} of a step from the median rank", share)});
  }
}

void MapView::add_findings(float y) {
  const Rect& area = canvas_.area;
  const timeline::Theme& theme = canvas_.theme;
  scene_.texts.push_back(
      {area.left, y, map().findings.empty() ? "The store has no findings for this run" : "Findings",
       theme.text, Font::kBold});
  float top = y + 12;
  for (std::size_t i = 0; i < map().findings.size(); ++i) {
    const source::RunMap::Finding& finding = map().findings[i];
    const Rect rect = {area.left, top, area.right, top + kMapFindingHeight - 4};
    if (rect.bottom > area.bottom) return;
    scene_.boxes.push_back({rect, theme.panel});
    scene_.texts.push_back({area.left + 8, top + 18, model::format_duration(finding.gain_ns),
                            theme.alert_text, Font::kBold});
    add_text(area.left + 90, top + 11, area.right, finding.message, theme.text, Font::kBody);
    add_text(area.left + 90, top + 27, area.right, finding.advice, theme.muted_text);
    choices_.push_back({finding.ranks, {}, finding.message + "\n" + finding.advice, rect, i});
    top += kMapFindingHeight;
  }
}

}  // namespace weft::gui
