#pragma once

#include "profiler/analysis/analysis.h"
#include "profiler/analysis/graph/replay.h"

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

/// Measures the steps within a window in a replay, as find_steps() does in the trace.
class StepClock {
 public:
  StepClock(const Analysis& analysis, Interval window);

  bool has_steps() const { return has_steps_; }
  const StepTimes& traced() const { return traced_; }
  StepTimes measure(const Scenario& scenario, const Schedule& schedule) const;
  /// Of all ranks that count, as traced.
  const std::vector<Period>& periods_of(std::uint32_t rank) const { return ranks_[rank].periods; }

 private:
  struct Rank {
    std::vector<Period> periods;
    std::vector<std::size_t> places;  // Of each period, among the rank's steps.
    std::vector<StepIndex> owners;    // By work node.
    std::vector<bool> is_main;        // By work node: it is on the stream that computes most.
    std::vector<Interval> marks;      // What marks() gives for the trace.
  };

  void add_rank(const RankView& view, Interval window);
  /// The start and the end of each step, up to a constant.
  std::vector<Interval> marks(std::uint32_t index, const Scenario& scenario,
                              const Schedule& schedule) const;
  static void keep_slowest(StepTimes& slowest, std::uint32_t rank, std::vector<Period> periods,
                           double added_ns = 0);

  const Analysis& analysis_;
  bool has_steps_ = false;
  std::vector<Rank> ranks_;
  StepTimes traced_;
};

}  // namespace weft::analysis
