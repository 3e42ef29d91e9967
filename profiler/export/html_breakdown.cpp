#include "profiler/export/html_breakdown.h"

#include <fmt/format.h>

#include <algorithm>

#include "profiler/export/html_markup.h"
#include "profiler/export/svg.h"
#include "profiler/timeline/plots/time_bars.h"
#include "profiler/timeline/timeline.h"

namespace weft::writers::html {
namespace {

using timeline::TimeBar;

// These bound the page's size.
constexpr std::size_t kMostNamedBars = 16;
constexpr std::size_t kMostThinBars = 256;
constexpr std::size_t kWorstBars = 5;
constexpr std::size_t kMostExactRows = 64;

std::string bar_chart(const std::vector<TimeBar>& bars, const timeline::Theme& theme) {
  const auto rows = static_cast<float>(std::min(bars.size(), kMostNamedBars));
  const float height = timeline::kTimeBarsHeading + rows * timeline::kTallestTimeBar;
  timeline::Scene scene;
  timeline::lay_out_time_bars(bars, {{0, 0, kInlineWidth, height}, theme, estimate_width}, scene);
  return inline_svg(scene, kInlineWidth, height, "Where the time went");
}

std::string time_chart(std::vector<TimeBar> bars, std::string_view noun,
                       const timeline::Theme& theme) {
  if (bars.size() <= kMostNamedBars) return bar_chart(bars, theme);
  std::string markup = bar_chart(timeline::most_unusual(bars, kMostThinBars), theme);
  if (bars.size() > kMostThinBars)
    markup += note("Each bar is the most unusual of its neighbours.");
  markup += note(fmt::format("The {} most exposed of {}, and the least:", kWorstBars,
                             count_of(bars.size(), noun)));
  std::ranges::stable_sort(bars, std::greater(),
                           [](const TimeBar& bar) { return bar.time.exposed_comm_ns; });
  bars.erase(bars.begin() + kWorstBars, bars.end() - 1);
  return markup + bar_chart(bars, theme);
}

/// Folded, since the bars above them say the same.
std::string exact_figures(tables::Table rows, std::string_view summary) {
  if (rows.where("unknown_ns", 0).size == rows.size) rows["unknown_ns"].places = tables::kData;
  return fmt::format("<details><summary>{}</summary>{}{}</details>\n", summary,
                     table(rows, kMostExactRows),
                     note("Compute includes the time in which it hides communication."));
}

}  // namespace

std::string breakdown_charts(tables::Results results, const timeline::Theme& theme) {
  const model::Run& run = results.run;
  const analysis::Report& report = results.report;
  if (report.kernels.empty()) return "";
  // A benchmark's steps are unlike each other, and their mean is none of them.
  const bool by_step =
      !run.attributes.contains(model::attribute::kBench) &&
      std::all_of(report.ranks.begin(), report.ranks.end(), [](const analysis::RankReport& rank) {
        return !rank.counts() || timeline::mean_step(rank).span_ns() > 0;
      });
  std::vector<TimeBar> ranks;
  for (std::size_t i = 0; i < report.ranks.size(); ++i) {
    const analysis::RankReport& rank = report.ranks[i];
    if (!rank.counts()) continue;
    ranks.push_back(
        {timeline::rank_name(run.ranks[i]), by_step ? timeline::mean_step(rank) : rank.time});
  }
  std::string markup =
      fmt::format("<h3>By rank, {}</h3>{}{}", by_step ? "in its mean step" : "in all",
                  note("A rank computes in both the overlapped and the blue part of its bar."),
                  time_chart(std::move(ranks), "rank", theme));
  markup += exact_figures(ranks_table(results).where("recorded", 1),
                          "The figures of each rank's whole span");
  if (report.steps.size() < 2) return markup;
  std::vector<TimeBar> steps;
  for (const analysis::StepSummary& step : report.steps) {
    steps.push_back(
        {fmt::format("step {}{}", step.number, step.is_whole ? "" : " (cut)"), step.time});
  }
  return markup + "<h3>By step, on its slowest rank</h3>" +
         time_chart(std::move(steps), "step", theme) +
         exact_figures(slowest_steps_table(results), "The figures of each step");
}

}  // namespace weft::writers::html
