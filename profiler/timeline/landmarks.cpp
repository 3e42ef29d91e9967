#include "profiler/timeline/landmarks.h"

#include <algorithm>
#include <map>

namespace weft::timeline {
namespace {

constexpr std::size_t kOverviewParts = 1024;  // One for each bar of a minimap 2,048 pixels wide.

void mark_slowest(std::vector<StepMark>& steps) {
  if (steps.size() < 2) return;
  const auto is_quicker = [](const StepMark& a, const StepMark& b) {
    return std::pair(a.is_whole, a.duration_ns) < std::pair(b.is_whole, b.duration_ns);
  };
  StepMark& slowest = *std::max_element(steps.begin(), steps.end(), is_quicker);
  slowest.is_slowest = std::all_of(steps.begin(), steps.end(), [&](const StepMark& step) {
    return &step == &slowest || is_quicker(step, slowest);
  });
}

std::vector<StepMark> mark_steps(const analysis::Report& report, const Landmarks& landmarks) {
  std::map<std::int64_t, std::optional<analysis::Interval>> spans;
  for (std::size_t rank = 0; rank < report.ranks.size(); ++rank) {
    if (!report.ranks[rank].counts()) continue;
    for (const analysis::StepBreakdown& step : report.ranks[rank].steps) {
      if (step.time.span_ns() > 0)
        analysis::extend(spans[step.number], landmarks.aligned(rank, step.time.span));
    }
  }
  std::vector<StepMark> steps;
  for (const analysis::StepSummary& step : report.steps) {
    if (const auto& span = spans[step.number])
      steps.push_back({step.number, *span, step.time.span_ns(), false, step.is_whole});
  }
  mark_slowest(steps);
  std::stable_sort(steps.begin(), steps.end(), [](const StepMark& a, const StepMark& b) {
    return a.span.start_ns < b.span.start_ns;
  });
  return steps;
}

Coverage find_waiting(const model::Events& events, const analysis::Collectives& collectives,
                      std::size_t rank) {
  std::vector<analysis::Interval> waits;
  for (const analysis::Call& call : collectives.ranks[rank].calls) {
    if (call.wait_ns.value_or(0) == 0 || call.collective == analysis::kNoIndex) continue;
    const analysis::Interval before = {call.time.start_ns,
                                       last_arrival_ns(collectives.matched[call.collective]) -
                                           collectives.ranks[rank].offset_at(call.time.end_ns)};
    for (const model::EventId event : call.events) {
      const analysis::Interval wait = analysis::interval_of(events, event).clipped_to(before);
      if (wait.length_ns() > 0) waits.push_back(wait);
    }
  }
  return Coverage(analysis::IntervalSet(std::move(waits)));
}

/// The timeline names a rank as late only where the findings do.
std::optional<std::size_t> find_late_rank(const analysis::Report& report) {
  for (const analysis::Finding& finding : report.findings) {
    if (finding.kind == analysis::kLateRankFinding && !finding.ranks.empty())
      return finding.ranks.front();
  }
  return std::nullopt;
}

}  // namespace

std::int64_t last_arrival_ns(const analysis::Collective& collective) {
  return collective.time.start_ns + collective.late_ns;
}

Landmarks::Landmarks(const Timeline& indexed)
    : timeline(&indexed), offsets_ns(indexed.ranks.size()) {
  find_extents_and_overview();
  origin_ns = work_extent.start_ns;
}

Landmarks::Landmarks(const Timeline& indexed, const analysis::Report& report)
    : timeline(&indexed),
      origin_ns(report.origin_ns),
      collectives(report.collectives.get()),
      late_rank(find_late_rank(report)) {
  for (std::size_t rank = 0; rank < timeline->ranks.size(); ++rank) {
    offsets_ns.push_back(collectives->ranks[rank].clock_offset_ns);
    waiting.push_back(find_waiting(timeline->ranks[rank].view->events, *collectives, rank));
    has_waiting = has_waiting || waiting.back().covered_ns(analysis::kAllTime) > 0;
  }
  steps = mark_steps(report, *this);
  find_extents_and_overview();
}

OverlapSum Landmarks::sum_overlap(analysis::Interval window) const {
  OverlapSum sum;
  for (std::size_t i = 0; i < timeline->ranks.size(); ++i) {
    if (!timeline->ranks[i].is_shown()) continue;
    const analysis::RankFigures figures = timeline->ranks[i].overlap_in(on_own_clock(i, window));
    sum.compute_ns += static_cast<double>(figures.compute_ns);
    sum.comm_ns += static_cast<double>(figures.comm_ns);
    sum.exposed_ns += static_cast<double>(figures.exposed_comm_ns());
    if (sum.ranks++ > 0 && figures.exposed_comm_ns() <= sum.most_exposed_ns) continue;
    sum.most_exposed_rank = i;
    sum.most_exposed_ns = figures.exposed_comm_ns();
  }
  return sum;
}

void Landmarks::find_extents_and_overview() {
  std::optional<analysis::Interval> all;
  std::optional<analysis::Interval> work;
  for (std::size_t i = 0; i < timeline->ranks.size(); ++i) {
    const IndexedRank& rank = timeline->ranks[i];
    if (!rank.is_shown()) continue;
    if (rank.extent) analysis::extend(all, aligned(i, *rank.extent));
    if (rank.work_extent) analysis::extend(work, aligned(i, *rank.work_extent));
  }
  extent = all.value_or(analysis::Interval{});
  work_extent = work.value_or(extent);

  const auto parts = std::clamp<std::size_t>(work_extent.length_ns(), 1, kOverviewParts);
  const double part_ns = static_cast<double>(work_extent.length_ns()) / static_cast<double>(parts);
  const double whole_ns = std::max(part_ns, 1.0) * static_cast<double>(timeline->ranks.size());
  overview.resize(parts);
  std::vector<std::int64_t> edges_ns(parts + 1);
  for (std::size_t i = 0; i < timeline->ranks.size(); ++i) {
    for (std::size_t edge = 0; edge <= parts; ++edge) {
      edges_ns[edge] = work_extent.start_ns - offsets_ns[i] +
                       static_cast<std::int64_t>(part_ns * static_cast<double>(edge));
    }
    const auto add = [&](const Coverage& coverage, float Load::*share) {
      const std::vector<std::int64_t> busy_ns = coverage.between(edges_ns);
      for (std::size_t part = 0; part < parts; ++part) {
        overview[part].*share += static_cast<float>(static_cast<double>(busy_ns[part]) / whole_ns);
      }
    };
    add(timeline->ranks[i].compute, &Load::compute);
    add(timeline->ranks[i].communication, &Load::communication);
    add(timeline->ranks[i].exposed, &Load::exposed);
  }
}

}  // namespace weft::timeline
