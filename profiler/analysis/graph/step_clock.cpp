#include "profiler/analysis/graph/step_clock.h"

#include <algorithm>

#include "profiler/analysis/steps/step_times.h"

namespace weft::analysis {
namespace {

bool is_whole_in(const Step& step, Interval window) {
  return step.is_whole && step.time.length_ns() > 0 && step.time.clipped_to(window) == step.time;
}

/// With no host in the graph, a step lasts from its work to the next one's.
std::vector<Interval> device_marks(const std::vector<Step>& steps, std::vector<Interval> work) {
  const auto works = [&](std::size_t i) { return work[i].start_ns != kAllTime.end_ns; };
  for (std::size_t i = 0; i + 1 < steps.size(); ++i) {
    if (steps[i].has_next && works(i) && works(i + 1)) work[i].end_ns = work[i + 1].start_ns;
  }
  return work;
}

/// The first step starts from the queues of the unchanged job. Where a change moves all later steps
/// alike and the first far less, they alone show the new pace, and the first is left out. Returns
/// what that adds to the mean of the rest, so that the mean moves as they do.
double leave_out_transient(const std::vector<Period>& traced, std::vector<Period>& periods) {
  constexpr std::size_t kFewestSteps = 3;
  constexpr double kMostSpread = 0.25;  // Of the change. A pause in only some steps spreads more.
  if (periods.size() < kFewestSteps) return 0;
  std::vector<double> changes_ns;
  double later_ns = 0;
  for (std::size_t i = 1; i < periods.size(); ++i) {
    changes_ns.push_back(static_cast<double>(periods[i].length_ns() - traced[i].length_ns()));
    later_ns +=
        static_cast<double>(traced[i].length_ns()) / static_cast<double>(periods.size() - 1);
  }
  const auto [least_ns, most_ns] = std::ranges::minmax(changes_ns);
  const auto first_ns = static_cast<double>(periods[0].length_ns() - traced[0].length_ns());
  const double usual_ns = (least_ns + most_ns) / 2;
  if (most_ns - least_ns >= kMostSpread * std::abs(usual_ns)) return 0;
  // One that changed as much, or more, or the other way, has had a change of its own.
  const double share = first_ns / usual_ns;
  if (share < -kMostSpread || share > 1 - kMostSpread) return 0;
  periods.erase(periods.begin());
  return (static_cast<double>(traced[0].length_ns()) - later_ns) /
         static_cast<double>(traced.size());
}

}  // namespace

StepClock::StepClock(const Analysis& analysis, Interval window)
    : analysis_(analysis), ranks_(analysis.ranks().size()) {
  for (const RankView& view : analysis.ranks()) {
    const Interval own = analysis.on_own_clock(view.index, window);
    has_steps_ |=
        view.counts() && std::ranges::any_of(analysis.steps().ranks[view.index].steps,
                                             [&](auto& step) { return is_whole_in(step, own); });
  }
  const Scenario unchanged(analysis.graph());
  const Schedule schedule = traced_schedule(analysis.graph());
  for (const RankView& view : analysis.ranks()) {
    if (!view.counts()) continue;
    add_rank(view, analysis.on_own_clock(view.index, window));
    ranks_[view.index].marks = marks(view.index, unchanged, schedule);
    keep_slowest(traced_, view.index, ranks_[view.index].periods);
  }
}

void StepClock::add_rank(const RankView& view, Interval window) {
  const Graph& graph = analysis_.graph();
  const RankSteps& steps = analysis_.steps().ranks[view.index];
  const RankCalls& clock = analysis_.collectives()->ranks[view.index];
  Rank& rank = ranks_[view.index];
  for (std::size_t i = 0; has_steps_ && i < steps.steps.size(); ++i) {
    if (!is_whole_in(steps.steps[i], window)) continue;
    rank.periods.push_back({steps.steps[i].number, clock.aligned(steps.steps[i].time)});
    rank.places.push_back(i);
  }
  if (const auto span = has_steps_ ? std::nullopt : view.work_span(window)) {
    const Interval time = span->clipped_to(window);
    rank.periods.push_back({std::nullopt, clock.aligned(time), view.unprofiled.covered_ns(time)});
    rank.places.push_back(0);
  }
  const model::TrackId main = main_stream_of(view);
  for (NodeId id = graph.ranks[view.index].first_work; id < graph.ranks[view.index].first_host;
       ++id) {
    const EventId event = graph.nodes[id].event;
    rank.owners.push_back(has_steps_                            ? steps.owners[event]
                          : view.time_of(event).touches(window) ? 0
                                                                : kNoStep);
    rank.is_main.push_back(view.events.track[event] == main);
  }
}

std::vector<Interval> StepClock::marks(std::uint32_t index, const Scenario& scenario,
                                       const Schedule& schedule) const {
  const Rank& rank = ranks_[index];
  if (rank.periods.empty()) return {};
  const std::vector<Step>& steps = analysis_.steps().ranks[index].steps;
  const bool on_device = analysis_.ranks()[index].on_device();
  const RankCalls& clock = analysis_.collectives()->ranks[index];
  const auto host_ns = [&](std::int64_t own_ns) {
    return scenario.host_time_ns(index, own_ns + clock.offset_at(own_ns), schedule);
  };
  // For each step: when its work begins, on the main stream if there are steps, and when it ends.
  std::vector<Interval> work(has_steps_ ? steps.size() : 1, {kAllTime.end_ns, kAllTime.start_ns});
  const NodeId first = scenario.graph().ranks[index].first_work;
  std::int64_t free_ns = kAllTime.start_ns;
  bool is_begun = false;
  for (std::size_t i = 0; i < rank.owners.size(); ++i) {
    const Interval time = schedule[first + i];
    is_begun |= rank.owners[i] != kNoStep;
    if (!is_begun) free_ns = std::max(free_ns, time.end_ns);
    if (rank.owners[i] == kNoStep) continue;
    Interval& own = work[rank.owners[i]];
    if (rank.is_main[i] || !has_steps_) own.start_ns = std::min(own.start_ns, time.start_ns);
    own.end_ns = std::max(own.end_ns, time.end_ns);
  }
  if (!has_steps_) {
    if (on_device) return work;
    const Interval span = rank.periods[0].time;
    return {{std::min(work[0].start_ns, scenario.host_time_ns(index, span.start_ns, schedule)),
             std::max(work[0].end_ns, scenario.host_time_ns(index, span.end_ns, schedule))}};
  }
  if (scenario.graph().host_node_at(index, 0) == kNoNode)
    return device_marks(steps, std::move(work));
  std::vector<Interval> found(steps.size());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    const bool follows =
        i > 0 && steps[i - 1].has_next && steps[i - 1].owns_until_ns == step.host.start_ns;
    // A step that waits behind work that is not in the graph starts with its own.
    const bool is_queued =
        !follows && step.time.start_ns > step.host.start_ns && work[i].start_ns != kAllTime.end_ns;
    found[i].start_ns = host_ns(step.host.start_ns);
    if (!follows && step.has_next && work[i].end_ns != kAllTime.start_ns) {
      // The step before the first is taken to outlast its host as this one does.
      const std::int64_t lead_ns = work[i].end_ns - host_ns(step.owns_until_ns);
      free_ns = std::max(free_ns, found[i].start_ns + lead_ns);
    }
    if (on_device) {
      found[i].start_ns = std::max(
          found[i].start_ns, is_queued ? work[i].start_ns : std::min(work[i].start_ns, free_ns));
    }
    if (follows) found[i - 1].end_ns = found[i].start_ns;
    found[i].end_ns =
        std::max(host_ns(step.has_next ? step.owns_until_ns : step.host.end_ns), work[i].end_ns);
    free_ns = std::max(free_ns, work[i].end_ns);
  }
  return found;
}

void StepClock::keep_slowest(StepTimes& slowest, std::uint32_t rank, std::vector<Period> periods,
                             double added_ns) {
  if (periods.empty()) return;
  long double sum_ns = 0;  // It holds any int64 exactly, and cannot overflow.
  for (const Period& period : periods) sum_ns += period.length_ns();
  const auto mean_ns =
      static_cast<std::int64_t>(sum_ns / static_cast<long double>(periods.size()) + added_ns);
  slowest.means_ns.push_back(mean_ns);
  if (!slowest.periods.empty() && mean_ns <= slowest.mean_ns) return;
  slowest = {rank, std::move(periods), mean_ns, std::move(slowest.means_ns)};
}

StepTimes StepClock::measure(const Scenario& scenario, const Schedule& schedule) const {
  StepTimes slowest;
  for (std::uint32_t index = 0; index < ranks_.size(); ++index) {
    const Rank& rank = ranks_[index];
    const std::vector<Interval> now = marks(index, scenario, schedule);
    std::vector<Period> periods = rank.periods;
    for (std::size_t i = 0; i < periods.size(); ++i) {
      const std::size_t place = rank.places[i];
      Interval& time = periods[i].time;
      // A mark may lie after the traced start, and so move further back than the step can.
      time.start_ns = std::max(time.start_ns + now[place].start_ns - rank.marks[place].start_ns,
                               std::min(time.start_ns, now[place].start_ns));
      time.end_ns += now[place].end_ns - rank.marks[place].end_ns;
      time.end_ns = std::max(time.end_ns, time.start_ns + periods[i].unprofiled_ns);
    }
    const double added_ns = leave_out_transient(rank.periods, periods);
    keep_slowest(slowest, index, std::move(periods), added_ns);
  }
  return slowest;
}

}  // namespace weft::analysis
