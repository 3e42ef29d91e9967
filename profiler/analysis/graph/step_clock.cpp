#include "profiler/analysis/graph/step_clock.h"

#include <algorithm>
#include <mutex>

#include "profiler/system/threads.h"

namespace weft::analysis {
namespace {

/// Null for a run that is in memory.
std::unique_ptr<system::ScratchFile> file_for_marks(const Ranks& ranks) {
  const bool is_on_disk =
      std::ranges::any_of(ranks, [&](auto& rank) { return !ranks.is_in_memory(rank.index); });
  return is_on_disk ? std::make_unique<system::ScratchFile>() : nullptr;
}

bool is_whole_in(const Step& step, Interval window) {
  return step.is_whole && step.time.length_ns() > 0 && step.time.clipped_to(window) == step.time;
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

void keep_slowest(StepTimes& slowest, std::uint32_t rank, std::vector<Period> periods,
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

/// Returns each edit's count.
std::vector<std::int64_t> apply_edits(const Scenario& edits, RankScenario& scenario) {
  std::vector<std::int64_t> counts;
  for (const Edit& edit : edits)
    counts.push_back(edit.touches(scenario.graph().rank()) ? edit.apply(scenario) : 0);
  return counts;
}

Solution solve_marks(const std::vector<const StepMarks*>& ranks, const Collectives& collectives) {
  std::vector<std::shared_ptr<const ReducedRank>> reduced;
  reduced.reserve(ranks.size());
  for (const StepMarks* rank : ranks) reduced.push_back(rank->reduced());
  return solve(reduced, collectives);
}

}  // namespace

RankReplay::RankReplay(const Analysis& analysis, const Replay& replay, std::uint32_t rank)
    : graph(analysis.rank_graph(rank)), scenario(*graph) {
  apply_edits(replay.scenario, scenario);
  schedule = scenario.replay(replay.joins);
}

StepClock::StepClock(const Analysis& analysis, Interval window,
                     const std::function<void(const RankGraph&)>& also)
    : analysis_(analysis),
      window_(window),
      file_(file_for_marks(analysis.ranks())),
      ranks_(analysis.ranks().size()) {
  for (const RankFacts& rank : analysis.ranks()) {
    const Interval own = analysis.on_own_clock(rank.index, window);
    has_steps_ |=
        rank.counts() && std::ranges::any_of(analysis.steps().ranks[rank.index].steps,
                                             [&](auto& step) { return is_whole_in(step, own); });
  }
  std::mutex mutex;
  analysis.for_each_graph([&](const RankGraph& graph) {
    system::for_each_index(also ? 2 : 1, [&](std::size_t job) {
      if (job == 0) add_rank(graph);
      if (job == 1) also(graph);
    });
    const auto inferred = std::ranges::count(graph.edges, false, &Edge::is_observed);
    const std::lock_guard lock(mutex);
    edges_.all += std::ssize(graph.edges);
    edges_.inferred += inferred;
    edges_.dropped += graph.dropped_edges;
  });
  std::vector<const StepMarks*> marks;
  for (const Rank& rank : ranks_) marks.push_back(&*rank.unchanged);
  Solution solution = solve_marks(marks, *analysis.collectives());
  edges_.all -= solution.dropped_edges;
  edges_.dropped += solution.dropped_edges;
  unchanged_.joins = std::move(solution.joins);
  for (std::uint32_t i = 0; i < ranks_.size(); ++i) {
    if (!ranks_[i].periods.empty()) ranks_[i].marks = marks[i]->read(solution.times_ns[i]);
    keep_slowest(unchanged_.times, i, ranks_[i].periods, 0);
  }
}

void StepClock::add_rank(const RankGraph& graph) {
  const RankView& view = *graph.view;
  const std::vector<Step>& steps = graph.steps.steps;
  const Interval window = analysis_.on_own_clock(view.index, window_);
  Rank& rank = ranks_[view.index];
  for (std::size_t i = 0; view.counts() && has_steps_ && i < steps.size(); ++i) {
    if (!is_whole_in(steps[i], window)) continue;
    rank.periods.push_back({steps[i].number, graph.calls.aligned(steps[i].time)});
    rank.places.push_back(i);
  }
  if (const auto span = has_steps_ || !view.counts() ? std::nullopt : view.work_span(window)) {
    const Interval time = span->clipped_to(window);
    rank.periods.push_back(
        {std::nullopt, graph.calls.aligned(time), view.unprofiled.covered_ns(time)});
    rank.places.push_back(0);
  }
  rank.unchanged = mark(RankScenario(graph), file_.get());
}

StepMarks StepClock::mark(const RankScenario& scenario, system::ScratchFile* file) const {
  const std::uint32_t rank = scenario.graph().rank();
  const std::vector<Period>& periods = ranks_[rank].periods;
  StepMarks marks(scenario,
                  has_steps_ || periods.empty() ? std::nullopt : std::optional(periods[0].time),
                  analysis_.on_own_clock(rank, window_));
  if (file != nullptr) marks.put_away(*file);
  return marks;
}

std::vector<Replay> StepClock::replay(std::vector<Scenario> scenarios) const {
  std::vector<Replay> replays;
  replays.reserve(scenarios.size());
  for (Scenario& scenario : scenarios) replays.push_back({std::move(scenario)});
  const auto file = file_for_marks(analysis_.ranks());
  // By replay and rank. Empty where no edit touches the rank.
  std::vector changed(replays.size(), std::vector<std::optional<StepMarks>>(ranks_.size()));
  for (Replay& replay : replays) replay.changed.resize(replay.scenario.size());
  const auto is_changed = [](const Replay& replay, std::size_t rank) {
    return std::ranges::any_of(replay.scenario, [&](auto& edit) { return edit.touches(rank); });
  };
  std::mutex mutex;
  system::for_each_index(ranks_.size(), [&](std::size_t rank) {
    if (std::ranges::none_of(replays, [&](auto& one) { return is_changed(one, rank); })) return;
    const auto graph = analysis_.rank_graph(rank);
    system::for_each_index(replays.size(), [&](std::size_t i) {
      if (!is_changed(replays[i], rank)) return;
      analysis_.ranks().check_cancelled();
      RankScenario scenario(*graph);
      const std::vector<std::int64_t> counts = apply_edits(replays[i].scenario, scenario);
      changed[i][rank] = mark(scenario, file.get());
      const std::lock_guard lock(mutex);
      std::ranges::transform(replays[i].changed, counts, replays[i].changed.begin(), std::plus());
    });
  });
  for (std::size_t i = 0; i < replays.size(); ++i) {
    const std::lock_guard one_at_a_time(solving_);
    std::vector<const StepMarks*> marks;
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank)
      marks.push_back(changed[i][rank] ? &*changed[i][rank] : &*ranks_[rank].unchanged);
    Solution solution = solve_marks(marks, *analysis_.collectives());
    replays[i].times = measure(marks, solution);
    replays[i].joins = std::move(solution.joins);
  }
  return replays;
}

StepTimes StepClock::measure(const std::vector<const StepMarks*>& ranks,
                             const Solution& solution) const {
  StepTimes slowest;
  for (std::uint32_t index = 0; index < ranks_.size(); ++index) {
    const Rank& rank = ranks_[index];
    if (rank.periods.empty()) continue;
    const std::vector<Interval> now = ranks[index]->read(solution.times_ns[index]);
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
