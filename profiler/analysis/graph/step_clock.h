#pragma once

#include "profiler/analysis/analysis.h"
#include "profiler/analysis/graph/step_marks.h"

namespace weft::analysis {

/// A whole step of one rank; or all its work, in a run without steps.
struct Period {
  std::optional<std::int64_t> step;
  Interval time;  ///< On aligned clocks.
  std::int64_t unprofiled_ns = 0;

  std::int64_t length_ns() const { return time.length_ns() - unprofiled_ns; }
};

/// The periods of the rank whose mean is longest.
struct StepTimes {
  std::uint32_t rank = 0;
  std::vector<Period> periods;
  std::int64_t mean_ns = 0;
  std::vector<std::int64_t> means_ns;  ///< Of each rank that has periods.
};

/// What comes of a scenario.
struct Replay {
  Scenario scenario;
  Joins joins{};
  StepTimes times{};
  std::vector<std::int64_t> changed{};  ///< By edit: its counts, summed over the ranks.
};

/// One rank of a replay, node by node.
struct RankReplay {
  RankReplay(const Analysis& analysis, const Replay& replay, std::uint32_t rank);

  std::shared_ptr<const RankGraph> graph;
  RankScenario scenario;
  Schedule schedule;
};

struct EdgeCounts {
  std::int64_t all = 0;
  std::int64_t inferred = 0;
  std::int64_t dropped = 0;  ///< They closed a circle, as wrong clocks can make them.
};

/// Replays scenarios, and measures their steps within a window as find_steps() does in the trace.
class StepClock {
 public:
  /// It needs each rank's graph once, and lets `also` see it then, on any thread.
  StepClock(const Analysis& analysis, Interval window,
            const std::function<void(const RankGraph&)>& also = {});

  bool has_steps() const { return has_steps_; }
  const Replay& unchanged() const { return unchanged_; }
  const StepTimes& traced() const { return unchanged_.times; }
  const EdgeCounts& edges() const { return edges_; }
  /// Of all ranks that count, as traced.
  const std::vector<Period>& periods_of(std::uint32_t rank) const { return ranks_[rank].periods; }

  /// Several at once take less time than one by one, since each rank is loaded once for all.
  std::vector<Replay> replay(std::vector<Scenario> scenarios) const;

 private:
  struct Rank {
    std::vector<Period> periods;
    std::vector<std::size_t> places;  // Of each period, among the rank's steps.
    std::optional<StepMarks> unchanged;
    std::vector<Interval> marks;  // What that gives.
  };

  void add_rank(const RankGraph& graph);
  StepMarks mark(const RankScenario& scenario, system::ScratchFile* file) const;
  StepTimes measure(const std::vector<const StepMarks*>& ranks, const Solution& solution) const;

  const Analysis& analysis_;
  Interval window_;
  bool has_steps_ = false;
  std::unique_ptr<system::ScratchFile> file_;  // For the marks of a run that is on disk.
  std::vector<Rank> ranks_;
  Replay unchanged_;
  EdgeCounts edges_;
  mutable std::mutex solving_;  // A solution needs all ranks' marks in memory.
};

}  // namespace weft::analysis
