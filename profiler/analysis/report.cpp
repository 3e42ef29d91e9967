#include "profiler/analysis/report.h"

#include <algorithm>
#include <map>

#include "profiler/analysis/device_mark.h"
#include "profiler/analysis/findings/findings.h"
#include "profiler/analysis/findings/narrowing.h"
#include "profiler/analysis/findings/words.h"
#include "profiler/analysis/parallel.h"
#include "profiler/analysis/selection.h"
#include "profiler/analysis/views.h"

namespace weft::analysis {
namespace {

RankReport report_rank(const RankView& view, const RankSteps& steps, const RankCalls& calls) {
  return {measure(view.rank, view.work, view.activity, view.window),
          break_down(view.rank, view.work, view.activity, view.window),
          break_down_steps(view.rank, view.work, view.activity, steps, view.window),
          total_kernels(view.rank, view.work, view.activity, view.window),
          explain_exposure(view, calls)};
}

std::vector<StepSummary> summarise_steps(const std::vector<RankReport>& ranks) {
  std::map<std::int64_t, StepSummary> numbered;
  for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
    if (!ranks[rank].counts()) continue;
    for (const StepBreakdown& step : ranks[rank].steps) {
      StepSummary& summary = numbered[step.number];
      if (++summary.ranks == 1 || std::pair(step.is_whole, step.time.span_ns()) >
                                      std::pair(summary.is_whole, summary.time.span_ns())) {
        summary = {step.number, summary.ranks, rank, step.time, step.is_whole};
      }
    }
  }
  std::vector<StepSummary> steps;
  steps.reserve(numbered.size());
  for (const auto& entry : numbered) steps.push_back(entry.second);
  return steps;
}

template <typename Figure>
std::int64_t mean_over(const std::vector<RankReport>& ranks, Figure figure_of) {
  long double sum = 0;  // It holds any int64 exactly, and cannot overflow.
  for (const RankReport& rank : ranks) sum += rank.counts() ? figure_of(rank) : 0;
  const auto count = std::ranges::count_if(ranks, &RankReport::counts);
  return count == 0 ? 0 : static_cast<std::int64_t>(sum / count);
}

std::int64_t mean_step_ns(const RankReport& rank) {
  long double sum = 0;
  for (const StepBreakdown& step : rank.steps) sum += step.is_whole ? step.time.span_ns() : 0;
  const auto count = std::ranges::count_if(rank.steps, &StepBreakdown::is_whole);
  return count == 0 ? 0 : static_cast<std::int64_t>(sum / count);
}

std::vector<RangeTotal> total_ranges(const std::vector<RankView>& views,
                                     const std::vector<RankSteps>& steps) {
  std::vector<RangeTotal> totals;
  for (std::size_t i = 0; i < views.size(); ++i) {
    if (!is_shown(views[i].rank)) continue;
    add_host_ranges(views[i], steps[i], IntervalSet({views[i].window}), totals);
  }
  std::erase_if(totals, [](const RangeTotal& total) { return total.calls == 0; });
  std::ranges::stable_sort(totals, std::greater(), &RangeTotal::total_ns);
  return totals;
}

void mark_ranks(const model::Run& run, const std::vector<RankWork>& work, Report& report) {
  const std::vector<bool> is_empty = find_empty_ranks(work);
  std::vector<std::uint32_t> unknown;
  for (std::uint32_t i = 0; i < work.size(); ++i) {
    report.ranks[i].is_shown = is_shown(run.ranks[i]);
    report.ranks[i].is_empty = is_empty[i];
    if (is_empty[i]) unknown.push_back(i);
  }
  report.counted_ranks = std::ranges::count_if(report.ranks, &RankReport::counts);
  if (unknown.empty()) return;
  std::vector<model::Warning>& notes = report.collectives.notes;
  notes.insert(notes.begin(), {"empty_ranks", std::ssize(unknown),
                               ranks_text(run, unknown) +
                                   " recorded no work. That is unknown time, and is in no mean"});
}

void sum_up_ranks(Report& report) {
  for (const RankReport& rank : report.ranks) {
    if (!rank.counts()) continue;
    report.mean_step_ns = std::max(report.mean_step_ns, mean_step_ns(rank));
    report.kernels.insert(report.kernels.end(), rank.kernels.begin(), rank.kernels.end());
  }
  report.kernels = merge_kernels(report.kernels);
  report.steps = summarise_steps(report.ranks);
  report.mean_span_ns =
      mean_over(report.ranks, [](const RankReport& rank) { return rank.time.span_ns(); });
  report.mean_idle_ns =
      mean_over(report.ranks, [](const RankReport& rank) { return rank.time.idle_ns; });
  for (const Cause cause : kCauses) {
    report.causes[static_cast<std::size_t>(cause)] = {
        mean_over(report.ranks, [&](const RankReport& rank) { return rank.exposure.of(cause).ns; }),
        mean_over(report.ranks,
                  [&](const RankReport& rank) { return rank.exposure.of(cause).observed_ns; })};
  }
}

}  // namespace

Report make_report(const model::Run& run, Interval window, std::string_view step_name) {
  const std::vector<RankWork> work = classify(run);
  std::vector<RankView> views = view_ranks(run, work);
  StepsAndCollectives found = find_steps_and_collectives(run, work, views, step_name);
  const std::vector<RankSteps>& steps = found.steps;
  Report report;
  report.origin_ns = time_origin_ns(run, work);
  report.collectives = std::move(found.collectives);
  set_window(views, report.collectives, window);
  report.ranks.resize(views.size());
  for_each_index(2 + views.size(), [&](std::size_t job) {
    if (job == 0) {
      report.overlap_cost = find_overlap_cost(views);
    } else if (job == 1) {
      report.predictions = predict(run, views, steps, report.collectives);
    } else {
      const std::size_t rank = job - 2;
      report.ranks[rank] = report_rank(views[rank], steps[rank], report.collectives.ranks[rank]);
    }
  });
  mark_ranks(run, work, report);
  sum_up_ranks(report);
  if (report.collectives.matched.empty()) report.ranges = total_ranges(views, steps);
  report.collectives = narrow_collectives(run, views, std::move(report.collectives), window);
  report.findings = find_findings(run, views, report);
  return report;
}

}  // namespace weft::analysis
