#include "profiler/analysis/report.h"

#include <algorithm>
#include <map>

#include "profiler/analysis/collectives/calls.h"
#include "profiler/analysis/findings/findings.h"
#include "profiler/analysis/whatif/edits.h"
#include "profiler/system/threads.h"

namespace weft::analysis {
namespace {

/// `window` is on the rank's own clock.
RankReport time_rank(const RankView& view, const RankSteps& steps, Interval window) {
  RankReport rank{break_down(view, steps, window)};
  rank.is_shown = view.is_shown;
  rank.is_empty = view.is_empty;
  return rank;
}

RankReport report_rank(const RankGraph& graph, Interval window) {
  const RankView& view = *graph.view;
  RankReport rank = time_rank(view, graph.steps, window);
  rank.kernels = total_kernels(view, window);
  rank.exposure = explain_exposure(graph, rank.steps, window);
  for (std::size_t i = 0; i < graph.pieces.size(); ++i)
    rank.host_ns[static_cast<std::size_t>(graph.pieces[i].kind)] +=
        piece_length_ns(graph.pieces, i);
  rank.own_compute_ns = compute_time_ns(graph);
  return rank;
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

std::vector<RangeTotal> total_ranges(const Analysis& analysis, Interval window) {
  std::vector<RangeTotal> totals;
  for (const RankFacts& rank : analysis.ranks()) {
    if (!rank.is_shown) continue;
    add_host_ranges(*analysis.ranks().load(rank.index), analysis.steps().ranks[rank.index],
                    IntervalSet({window}), totals);
  }
  std::erase_if(totals, [](const RangeTotal& total) { return total.calls == 0; });
  std::ranges::stable_sort(totals, std::greater(), &RangeTotal::total_ns);
  return totals;
}

void sum_up_ranks(Report& report) {
  report.counted_ranks = std::ranges::count_if(report.ranks, &RankReport::counts);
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

Report begin_report(const Analysis& analysis, Interval window) {
  Report report{.collectives =
                    filter_collectives(analysis.collectives(), analysis.ranks(), window)};
  report.ranks.resize(analysis.ranks().size());
  report.origin_ns = analysis.origin_ns();
  return report;
}

}  // namespace

Report make_time_report(const Analysis& analysis, Interval window) {
  Report report = begin_report(analysis, window);
  analysis.ranks().for_each([&](const RankView& view) {
    report.ranks[view.index] = time_rank(view, analysis.steps().ranks[view.index],
                                         analysis.on_own_clock(view.index, window));
  });
  return report;
}

Report make_report(const Analysis& analysis, Interval window) {
  Report report = begin_report(analysis, window);
  std::vector<OverlappedWork> overlapped(report.ranks.size());
  const StepClock clock(analysis, window, [&](const RankGraph& graph) {
    const Interval own = analysis.on_own_clock(graph.rank(), window);
    report.ranks[graph.rank()] = report_rank(graph, own);
    overlapped[graph.rank()] = find_overlapped_work(*graph.view, own);
  });
  system::for_each_index(2, [&](std::size_t job) {
    if (job == 0) report.path = find_critical_path(analysis, clock.unchanged());
    if (job == 1) report.overlap_cost = find_overlap_cost(analysis, overlapped, window);
  });
  report.step_ns = clock.traced().mean_ns;
  report.edges = clock.edges();
  sum_up_ranks(report);
  if (analysis.collectives()->matched.empty()) report.ranges = total_ranges(analysis, window);
  add_findings(analysis, clock, report);
  return report;
}

}  // namespace weft::analysis
