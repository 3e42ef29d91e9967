#include "profiler/analysis/analysis.h"

#include <algorithm>

#include "profiler/analysis/collectives/calls.h"
#include "profiler/analysis/ranks/work.h"
#include "profiler/system/threads.h"

namespace weft::analysis {

Analysis::Analysis(const model::Run& run, Selection selection, std::stop_token stop)
    : run_(run), selection_(std::move(selection)), stop_(std::move(stop)) {
  if (!selection_.window.empty()) window_ = selection_.window_in(run_, origin_ns());
  if (selection_.ranks.empty() && selection_.steps.empty()) return;
  ranks();
  selection_.filter_ranks(run_, ranks_.result());
  if (selection_.steps.empty()) return;
  origin_ns();  // First, so that choosing steps does not move time 0.
  steps();
  warnings_ = selection_.filter_steps(run_, ranks_.result(), steps_.result());
}

const Roles& Analysis::roles() const {
  return roles_.get([&] { return find_roles(run_); });
}

const RankViews& Analysis::ranks() const {
  return ranks_.get([&] { return classify_ranks(run_, roles(), stop_); });
}

const Steps& Analysis::steps() const {
  return steps_.get([&] { return find_steps(ranks(), selection_.step_name); });
}

const std::shared_ptr<const Collectives>& Analysis::collectives() const {
  return collectives_.get([&] {
    // Calls and steps do not depend on each other, so even one rank keeps two cores busy.
    std::vector<FoundCalls> calls;
    system::for_each_index(2, [&](std::size_t job) {
      if (job == 0) steps();
      if (job == 1) calls = find_calls(ranks());
    });
    return std::make_shared<const Collectives>(
        match_calls(run_, ranks(), steps(), std::move(calls)));
  });
}

const Graph& Analysis::graph() const {
  return graph_.get([&] { return build_graph(ranks(), steps(), *collectives()); });
}

std::int64_t Analysis::origin_ns() const {
  return origin_ns_.get([&] {
    std::optional<Interval> span;
    for (const RankView& view : ranks()) {
      if (const auto own = view.work_span()) extend(span, *own);
    }
    if (span) return span->start_ns;
    for (const RankView& view : ranks()) {
      for (EventId event = 0; event < view.work.size(); ++event) extend(span, view.time_of(event));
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
  std::size_t count = 0;
  for (const RankView& view : ranks()) count += std::ranges::count(view.chosen, true);
  return count;
}

void Analysis::free_memory() {
  ranks();
  for (RankView& view : ranks_.result()) view.forget_stages();
  graph_.forget();
  if (selection_.steps.empty()) steps_.forget();  // Chosen steps cannot be found again.
}

}  // namespace weft::analysis
