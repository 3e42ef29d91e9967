#include "profiler/export/html_breakdown.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "profiler/export/html_markup.h"
#include "profiler/timeline/timeline.h"
#include "profiler/timeline/viewport.h"
#include "storage/model/text.h"

namespace weft::writers::html {
namespace {

constexpr std::size_t kMostBarRows = 16;
constexpr std::size_t kWorstBarRows = 5;
constexpr std::size_t kMostColumns = 256;

struct TimePart {
  const char* style;
  const char* name;
  std::int64_t analysis::Breakdown::*ns;
};

// Exposed comes first, so that its ends line up from row to row.
constexpr std::array<TimePart, 6> kTimeParts = {
    {{"exposed", "exposed communication", &analysis::Breakdown::exposed_comm_ns},
     {"comm", "overlapped", &analysis::Breakdown::overlapped_ns},
     {"compute", "compute alone", &analysis::Breakdown::compute_only_ns},
     {"copy", "local copies", &analysis::Breakdown::copy_ns},
     {"idle", "idle", &analysis::Breakdown::idle_ns},
     {"unknown", "unknown", &analysis::Breakdown::unknown_ns}}};

struct TimeRow {
  std::string name;
  analysis::Breakdown time;
};

double longest_span_ns(const std::vector<TimeRow>& rows) {
  std::int64_t longest_ns = 1;
  for (const TimeRow& row : rows) longest_ns = std::max(longest_ns, row.time.span_ns());
  return static_cast<double>(longest_ns);
}

std::string bar_rows(const std::vector<TimeRow>& rows) {
  const double longest_ns = longest_span_ns(rows);
  std::vector<std::vector<std::string>> cells = {
      {"", "", "span", "exposed", "overlapped", "compute", "copies", "idle", "unknown"}};
  for (const TimeRow& row : rows) {
    cells.push_back({row.name, "<div class=\"bar\">", model::format_duration(row.time.span_ns())});
    for (const TimePart& part : kTimeParts) {
      cells.back()[1] += bar(static_cast<double>(row.time.*part.ns), longest_ns, part.style);
      cells.back().push_back(model::format_duration(row.time.*part.ns));
    }
    cells.back()[1] += "</div>";
  }
  if (std::ranges::any_of(rows, [](const TimeRow& row) { return row.time.unknown_ns > 0; })) {
    return table("lwrrrrrrr", cells);
  }
  for (std::vector<std::string>& line : cells) line.pop_back();
  return table("lwrrrrrr", cells);
}

bool is_less_exposed(const TimeRow& a, const TimeRow& b) {
  return a.time.exposed_comm_ns < b.time.exposed_comm_ns;
}

// An outlier must not hide among its neighbours, so a column is the one furthest from the median.
std::vector<TimeRow> most_unusual_of_each(const std::vector<TimeRow>& rows, std::size_t group) {
  std::vector<TimeRow> sorted = rows;
  std::sort(sorted.begin(), sorted.end(), is_less_exposed);
  const analysis::Breakdown usual = sorted[sorted.size() / 2].time;
  const auto oddness = [&](const TimeRow& row) {
    return std::max(std::abs(row.time.exposed_comm_ns - usual.exposed_comm_ns),
                    std::abs(row.time.span_ns() - usual.span_ns()));
  };
  std::vector<TimeRow> columns;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i % group == 0) columns.push_back(rows[i]);
    if (oddness(rows[i]) > oddness(columns.back())) columns.back() = rows[i];
  }
  return columns;
}

std::string column_chart(const std::vector<TimeRow>& rows, std::string_view noun) {
  constexpr double kLeft = 64;
  constexpr double kWidth = 1036;
  constexpr double kBottom = 190;
  constexpr double kHeight = 180;
  const std::size_t group = (rows.size() + kMostColumns - 1) / kMostColumns;
  const std::vector<TimeRow> columns = most_unusual_of_each(rows, group);
  const double longest_ns = longest_span_ns(columns);
  const double pitch = kWidth / static_cast<double>(columns.size());
  std::string svg = R"(<div class="scroll"><svg class="chart" viewBox="0 0 1100 214" role="img">)";
  for (const timeline::Tick& tick : timeline::make_ticks({.span_ns = longest_ns}, 5)) {
    svg += fmt::format(R"(<line x1="{0}" x2="1100" y1="{1:.1f}" y2="{1:.1f}"/>)"
                       R"(<text x="{0}" y="{1:.1f}" dx="-8" dy="4" text-anchor="end">{2}</text>)",
                       kLeft, kBottom - kHeight * tick.fraction, tick.label);
  }
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const analysis::Breakdown& time = columns[i].time;
    const double x = kLeft + pitch * static_cast<double>(i);
    svg += fmt::format("<g><title>{}: {} exposed of {}</title>", columns[i].name,
                       model::format_duration(time.exposed_comm_ns),
                       model::format_duration(time.span_ns()));
    double y = kBottom;
    for (const TimePart& part : kTimeParts) {
      const double height = kHeight * static_cast<double>(time.*part.ns) / longest_ns;
      y -= height;
      svg += fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" )"
                         R"(height="{:.1f}"/>)",
                         part.style, x, y, pitch * 0.85, height);
    }
    svg += "</g>\n";
    if (i % ((columns.size() + 7) / 8) != 0) continue;
    svg += fmt::format(R"(<text x="{:.1f}" y="208">{}</text>)", x, rows[i * group].name);
  }
  svg += "</svg></div>\n";
  if (group == 1) return svg;
  return svg + note(fmt::format("Each column is the most unusual of {}.", count_of(group, noun)));
}

std::string time_chart(std::vector<TimeRow> rows, std::string_view noun) {
  if (rows.size() <= kMostBarRows) return bar_rows(rows);
  const std::string chart = column_chart(rows, noun);
  const std::string caption = fmt::format(
      "The {} most exposed of {}, and the least:", kWorstBarRows, count_of(rows.size(), noun));
  std::stable_sort(rows.begin(), rows.end(),
                   [](const TimeRow& a, const TimeRow& b) { return is_less_exposed(b, a); });
  rows.erase(rows.begin() + kWorstBarRows, rows.end() - 1);
  return chart + note(caption) + bar_rows(rows);
}

/// Of the whole steps.
analysis::Breakdown mean_step(const analysis::RankReport& rank) {
  const std::int64_t count = std::count_if(rank.steps.begin(), rank.steps.end(),
                                           [](const auto& step) { return step.is_whole; });
  analysis::Breakdown mean;
  if (count == 0) return mean;
  for (const TimePart& part : kTimeParts) {
    for (const analysis::StepBreakdown& step : rank.steps)
      mean.*part.ns += step.is_whole ? step.time.*part.ns : 0;
    mean.*part.ns /= count;
    mean.span.end_ns += mean.*part.ns;
  }
  return mean;
}

}  // namespace

std::string breakdown_charts(const model::Run& run, const analysis::Report& report) {
  if (report.kernels.empty()) return "";
  // A benchmark's steps are unlike each other, and their mean is none of them.
  const bool by_step =
      !run.attributes.contains(model::attribute::kBench) &&
      std::all_of(report.ranks.begin(), report.ranks.end(), [](const analysis::RankReport& rank) {
        return !rank.counts() || mean_step(rank).span_ns() > 0;
      });
  std::vector<TimeRow> ranks;
  for (std::size_t i = 0; i < report.ranks.size(); ++i) {
    const analysis::RankReport& rank = report.ranks[i];
    if (!rank.counts()) continue;
    ranks.push_back({timeline::rank_name(run.ranks[i]), by_step ? mean_step(rank) : rank.time});
  }
  std::string markup = "<p class=\"legend\">";
  for (const TimePart& part : kTimeParts) {
    const auto has_part = [&](const TimeRow& row) { return row.time.*part.ns > 0; };
    if (std::ranges::none_of(ranks, has_part)) continue;
    markup += fmt::format(R"(<span><i class="{}"></i>{}</span>)", part.style, part.name);
  }
  markup += fmt::format("</p><h3>By rank, {}</h3>{}", by_step ? "in its mean step" : "in all",
                        time_chart(std::move(ranks), "rank"));
  if (report.steps.size() < 2) return markup;
  std::vector<TimeRow> steps;
  for (const analysis::StepSummary& step : report.steps) {
    steps.push_back(
        {fmt::format("step {}{}", step.number, step.is_whole ? "" : " (cut)"), step.time});
  }
  return markup + "<h3>By step, on its slowest rank</h3>" + time_chart(std::move(steps), "step");
}

}  // namespace weft::writers::html
