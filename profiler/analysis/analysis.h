#pragma once

#include <memory>
#include <stop_token>

#include "profiler/analysis/graph/graph.h"
#include "profiler/analysis/selection.h"

namespace weft::analysis {

/// All that is known of a run, in stages. Each stage uses only those above it, and is worked out
/// once, when it is first asked for. Any thread may ask. Once `stop` is requested, a stage that is
/// not ready throws Error(kAborted). The run must outlive it, with its events unchanged.
class Analysis {
 public:
  /// Throws Error(kInvalidArgument) if the run has nothing of the selection.
  Analysis(const model::Run& run, Selection selection = {}, std::stop_token stop = {});

  const model::Run& run() const { return run_; }
  const Selection& selection() const { return selection_; }

  /// What each label's name and category mean.
  const Roles& roles() const;
  /// Each rank's work. Its launches and its activity are stages of the rank's own.
  const Ranks& ranks() const;
  const Steps& steps() const;
  /// Each rank's calls, which of them are one collective, and the clocks that follow from that.
  const std::shared_ptr<const Collectives>& collectives() const;
  /// Where the ranks meet.
  const Graph& graph() const;
  /// What waits for what within a rank. It is built anew each time for a rank that is on disk.
  std::shared_ptr<const RankGraph> rank_graph(std::size_t rank) const;
  /// Calls `job` with each rank's graph, on all cores.
  void for_each_graph(const std::function<void(const RankGraph&)>& job) const;

  /// Time 0, whatever is selected: the start of the run's first work, else of its first event.
  std::int64_t origin_ns() const;
  /// The selected time, on aligned clocks.
  Interval window() const { return window_; }
  /// A time on aligned clocks, on that of one of run.ranks.
  Interval on_own_clock(std::size_t rank, Interval window) const;
  /// What is in doubt about the selected steps.
  const std::vector<model::Warning>& warnings() const { return warnings_; }
  /// Those of the selected steps.
  std::size_t event_count() const;

  /// Frees the launches, the activity and the graphs, which no other thread may be using.
  /// They are worked out again if they are asked for.
  void free_memory();

 private:
  const model::Run& run_;
  Selection selection_;
  std::stop_token stop_;
  Interval window_ = kAllTime;
  std::vector<model::Warning> warnings_;
  Stage<Roles> roles_;
  Stage<std::unique_ptr<Ranks>> ranks_;
  Stage<Steps> steps_;
  Stage<std::shared_ptr<const Collectives>> collectives_;
  Stage<Graph> graph_;
  std::deque<Stage<std::shared_ptr<const RankGraph>>> rank_graphs_;
  Stage<std::int64_t> origin_ns_;
};

}  // namespace weft::analysis
