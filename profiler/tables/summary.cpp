#include "profiler/tables/summary.h"

#include <fmt/format.h>

#include <algorithm>

#include "profiler/analysis/findings/findings.h"
#include "profiler/analysis/words.h"
#include "storage/model/text.h"

namespace weft::tables {
namespace {

using enum Unit;
using model::format_duration;

/// The rank whose steps, or whose span, the path divides.
std::uint32_t measured_rank(Results results) {
  const bool has_steps = results.path().step_count() > 0;
  const auto mean_ns = [&](const analysis::RankReport& rank) -> std::int64_t {
    if (!rank.counts()) return -1;
    if (!has_steps) return rank.time.span_ns();
    std::int64_t sum_ns = 0;
    for (const auto& step : rank.steps) sum_ns += step.is_whole ? step.time.span_ns() : 0;
    const auto count = std::ranges::count_if(rank.steps, &analysis::StepBreakdown::is_whole);
    return sum_ns / std::max<std::int64_t>(count, 1);
  };
  const std::vector<analysis::RankReport>& ranks = results.report.ranks;
  return static_cast<std::uint32_t>(std::ranges::max_element(ranks, {}, mean_ns) - ranks.begin());
}

/// The fewest ranks that have nearly all of a kind's time.
std::string main_ranks_text(Path path, std::size_t kind) {
  constexpr double kNearlyAll = 0.9;
  const std::vector<analysis::KindTimes>& times = path.path.ranks;
  std::vector<std::uint32_t> ranks;
  for (std::uint32_t rank = 0; rank < times.size(); ++rank) ranks.push_back(rank);
  std::ranges::stable_sort(ranks, std::greater(), [&](auto rank) { return times[rank][kind]; });
  std::size_t count = 0;
  for (double left_ns = kNearlyAll * static_cast<double>(path.path.kinds[kind]); left_ns > 0;)
    left_ns -= static_cast<double>(times[ranks[count++]][kind]);
  ranks.resize(count);
  std::ranges::sort(ranks);
  constexpr std::size_t kLongestList = 16;  // A longer one would leave the name no room.
  const std::string text = analysis::ranks_text(path.analysis.run(), ranks);
  return text.size() <= kLongestList ? text : model::counted(std::ssize(ranks), "rank");
}

struct SummaryRow {
  std::string kind;
  std::int64_t time_ns = 0;
  std::string ranks{};
  std::string largest{};
};

SummaryRow summarise_kind(Path path, std::size_t index, const Table& all_names) {
  const auto kind = static_cast<analysis::TimeKind>(index);
  SummaryRow row{kind_text(kind), path.path.kinds[index], main_ranks_text(path, index)};
  if (kind == analysis::TimeKind::kLaunchLatency || kind == analysis::TimeKind::kLateStart)
    return row;
  const Table names = all_names.where("kind", time_kind_name(kind));
  const bool is_named = names["name"].value(0) != Value();
  // The event of a gap is the work that starts after it.
  const bool is_gap = is_named && kind == analysis::TimeKind::kUnknown;
  row.largest = fmt::format("{:>7} {} {}", names["mean_ns"].text(0), is_gap ? "at" : "in",
                            is_named ? names["name"].text(0) : "no recorded range");
  return row;
}

}  // namespace

std::string measured_text(Path path, std::uint32_t rank) {
  const std::vector<analysis::StepPath>& steps = path.path.steps;
  const std::int64_t count = path.step_count();
  std::string text = "first work to last";
  if (count == 1) {
    text = fmt::format("only step {}", *steps[0].step);
  } else if (count > 1) {
    const bool is_run = *steps.back().step - *steps.front().step == count - 1;
    text = is_run ? fmt::format("steps {}-{}", *steps.front().step, *steps.back().step)
                  : model::counted(count, "step");
  }
  if (std::ranges::count_if(path.analysis.ranks(), &analysis::RankView::counts) < 2) return text;
  return fmt::format("{}, on rank {}, where it is longest", text,
                     analysis::rank_text(path.analysis.run(), rank));
}

std::string step_text(Results results) {
  const Path path = results.path();
  if (path.path.length_ns == 0) return "";
  return fmt::format(
      "{} {} ({}).",
      path.step_count() > 0 ? "The mean step takes" : "With no whole step, the span takes",
      format_duration(results.report.step_ns), measured_text(path, measured_rank(results)));
}

Table path_summary_table(Path path, bool is_whole) {
  constexpr std::size_t kMostKinds = 4;  // With the rest, five lines of a screen.
  constexpr std::int64_t kPercentsInWhole = 100;
  const analysis::KindTimes& times = path.path.kinds;
  const Table names = path_names_table(path);
  std::vector<SummaryRow> list;
  for (std::size_t kind = 0; kind < times.size(); ++kind) {
    if (times[kind] > 0) list.push_back(summarise_kind(path, kind, names));
  }
  std::ranges::stable_sort(list, std::greater(), &SummaryRow::time_ns);
  std::size_t kept = 0;
  while (kept < std::min(list.size(), kMostKinds) &&
         list[kept].time_ns >= path.path.length_ns / kPercentsInWhole)
    ++kept;
  if (!is_whole && kept + 1 < list.size()) {
    SummaryRow rest{"the rest"};
    for (; list.size() > kept; list.pop_back()) rest.time_ns += list.back().time_ns;
    list.push_back(rest);
  }
  Table table;
  const auto rows = rows_of(table, std::move(list));
  rows.add({"kind", kWord, "What the next work waits for", kScreens, "critical path"},
           &SummaryRow::kind);
  add_path_means(path, rows.part([](auto& row) { return row.time_ns; }));
  if (path.analysis.ranks().size() > 1) {
    rows.add({"ranks", kWord, "The ranks that have nine tenths of it", kScreens, "mostly on"},
             &SummaryRow::ranks);
  }
  rows.add({"largest", kPhrase, "The name that has most of it", kScreens, "largest part"},
           &SummaryRow::largest);
  return table;
}

const char* period_text(Path path) { return path.step_count() > 0 ? "the step" : "the span"; }

std::string no_finding_text(Results results) {
  const analysis::Report& report = results.report;
  if (report.path.length_ns == 0) return "";
  const double least_ns = analysis::kLeastGain * static_cast<double>(report.step_ns);
  std::string text =
      fmt::format("Nothing is worth more than {:g}% of {}, of the changes that weft tries.",
                  100 * analysis::kLeastGain, period_text(results.path()));
  // A larger bound would otherwise seem to say the opposite.
  const auto saving_ns = [](auto& one) { return static_cast<double>(one.saving().ns); };
  const auto best = std::ranges::max_element(report.predictions, {}, saving_ns);
  if (best == report.predictions.end() || saving_ns(*best) < least_ns) return text;
  return text +
         fmt::format(" None reaches the {} of the best case, \"{}\".",
                     analysis::percent_text(saving_ns(*best), static_cast<double>(report.step_ns)),
                     best->what);
}

std::string gain_share_text(Results results, const analysis::Finding& finding) {
  return analysis::percent_text(static_cast<double>(finding.gain_ns),
                                static_cast<double>(results.report.step_ns));
}

std::string certainty_text(const analysis::Finding& finding) {
  const std::string name = certainty_name(finding.certainty);
  return finding.certainty == analysis::Certainty::kPredicted ? name : "cause " + name;
}

std::vector<const analysis::Finding*> distinct_findings(const analysis::Report& report) {
  std::vector<const analysis::Finding*> distinct;
  for (const analysis::Finding& finding : report.findings) {
    if (!finding.is_repeat) distinct.push_back(&finding);
  }
  return distinct;
}

}  // namespace weft::tables
