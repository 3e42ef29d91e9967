#include "profiler/analysis/analysis.h"

#include <algorithm>

#include "profiler/analysis/collectives/calls.h"
#include "profiler/system/threads.h"

namespace weft::analysis {

Analysis::Analysis(const model::Run& run, Selection selection, std::stop_token stop)
    : run_(run),
      selection_(std::move(selection)),
      stop_(std::move(stop)),
      rank_graphs_(run.ranks.size()) {
  if (!selection_.window.empty()) window_ = selection_.window_in(run_, origin_ns());
  if (selection_.ranks.empty() && selection_.steps.empty()) return;
  ranks();
  selection_.filter_ranks(*ranks_.result());
  if (selection_.steps.empty()) return;
  origin_ns();  // First, so that choosing steps does not move time 0.
  steps();
  warnings_ = selection_.filter_steps(*ranks_.result(), steps_.result());
}

const Roles& Analysis::roles() const {
  return roles_.get([&] { return find_roles(run_); });
}

const Ranks& Analysis::ranks() const {
  return *ranks_.get([&] { return std::make_unique<Ranks>(run_, roles(), stop_); });
}

const Steps& Analysis::steps() const {
  return steps_.get([&] { return find_steps(ranks(), selection_.step_name); });
}

const std::shared_ptr<const Collectives>& Analysis::collectives() const {
  return collectives_.get([&] {
    return std::make_shared<const Collectives>(match_calls(ranks(), find_calls(ranks(), steps())));
  });
}

const Graph& Analysis::graph() const {
  return graph_.get([&] { return join_ranks(roles(), steps(), *collectives()); });
}

std::shared_ptr<const RankGraph> Analysis::rank_graph(std::size_t rank) const {
  const auto build = [&] {
    return build_rank_graph(ranks().load(rank), steps().ranks[rank], *collectives(), graph());
  };
  return ranks().is_in_memory(rank) ? rank_graphs_[rank].get(build) : build();
}

void Analysis::for_each_graph(const std::function<void(const RankGraph&)>& job) const {
  graph();  // Now, so that its stages have all cores.
  system::for_each_index(ranks().size(), [&](std::size_t rank) { job(*rank_graph(rank)); });
}

std::int64_t Analysis::origin_ns() const {
  if (run_.whole_clock) return run_.whole_clock->origin_ns;
  return origin_ns_.get([&] {
    std::optional<Interval> span;
    for (const RankFacts& rank : ranks()) {
      if (rank.span) extend(span, *rank.span);
    }
    if (span) return span->start_ns;
    for (const model::Rank& rank : run_.ranks) {
      const auto events = rank.load_events();
      for (EventId event = 0; event < events->size(); ++event)
        extend(span, interval_of(*events, event));
    }
    return span ? span->start_ns : 0;
  });
}

Interval Analysis::on_own_clock(std::size_t rank, Interval window) const {
  if (window == kAllTime) return window;
  const std::int64_t offset_ns = collectives()->ranks[rank].clock_offset_ns;
  if (window.start_ns != kAllTime.start_ns) window.start_ns -= offset_ns;
  if (window.end_ns != kAllTime.end_ns) window.end_ns -= offset_ns;
  return window;
}

std::size_t Analysis::event_count() const {
  if (selection_.steps.empty()) return run_.event_count();
  std::atomic<std::size_t> count = 0;
  ranks().for_each([&](const RankView& view) { count += std::ranges::count(view.chosen, true); });
  return count;
}

void Analysis::free_memory() {
  ranks();
  ranks_.result()->free_memory();
  for (auto& graph : rank_graphs_) graph.forget();
}

}  // namespace weft::analysis
