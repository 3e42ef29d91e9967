#include "profiler/analysis/steps/steps.h"

#include <algorithm>

#include "profiler/analysis/sorting.h"
#include "profiler/analysis/steps/step_ranges.h"
#include "profiler/analysis/steps/step_times.h"

namespace weft::analysis {
namespace {

constexpr StepIndex kWithNextWork = kNoStep - 1;

/// What else is drawn on a stream, such as a range or the end of a flow, goes with the work that
/// it leads to.
void follow_next_work(const RankView& view, StepOwners& finder, std::vector<StepIndex>& owners) {
  const model::Events& events = view.events;
  const auto streams =
      view.by_track(view.events_where([&](EventId id) { return view.work[id] != Work::kNone; }));
  std::vector<std::size_t> places(streams.size());
  for (EventId event = 0; event < events.size(); ++event) {
    if (owners[event] != kWithNextWork) continue;
    const std::vector<EventId>& stream = streams[events.track[event]];
    const std::int64_t start_ns = events.start_ns[event];
    std::size_t& next = places[events.track[event]];
    next = partition_point_near(stream, next,
                                [&](EventId other) { return events.start_ns[other] < start_ns; });
    owners[event] = next < stream.size() ? owners[stream[next]] : finder.at(start_ns);
  }
}

bool has_any_launch(const RankView& view) {
  for (EventId event = 0; event < view.work.size(); ++event) {
    if (view.launch_of(event) != kNoEvent) return true;
  }
  return false;
}

void assign_work(const RankView& view, RankSteps& found) {
  const bool needs_launch = view.on_device() && !found.is_by_time;
  StepOwners owners(view, found);
  for (EventId event = 0; event < view.work.size(); ++event) {
    if (view.work[event] == Work::kNone) continue;
    if (needs_launch && view.launch_of(event) == kNoEvent) ++found.unlaunched_work;
    const StepIndex owner = owners.of(event);
    if (owner != kNoStep) extend(found.steps[owner].device, view.time_of(event));
  }
}

}  // namespace

StepIndex StepOwners::at(std::int64_t time_ns) {
  const std::vector<Step>& steps = found_.steps;
  after_ = partition_point_near(steps, after_,
                                [&](const Step& step) { return step.host.start_ns <= time_ns; });
  if (after_ == 0 || time_ns >= steps[after_ - 1].owns_until_ns) return kNoStep;
  return static_cast<StepIndex>(after_ - 1);
}

StepIndex StepOwners::of(EventId event) {
  if (view_.work[event] == Work::kNone || found_.steps.empty()) return kNoStep;
  if (view_.on_device() && !found_.is_by_time) event = view_.launch_of(event);
  return event == kNoEvent ? kNoStep : at(view_.events.start_ns[event]);
}

Steps find_steps(const Ranks& ranks, std::string_view name) {
  if (ranks.empty()) return {};
  return find_step_ranges(ranks, name, [&](const RankView& view, RankSteps& found) {
    found.is_by_time = view.on_device() && !has_any_launch(view);
    chain_steps(view, name, !has_bench_steps(view.run, name), found);
    assign_work(view, found);
    time_steps(view, name, found);
  });
}

std::vector<StepIndex> find_all_owners(const RankView& view, const RankSteps& found) {
  std::vector<StepIndex> owners(view.events.size(), kNoStep);
  if (found.steps.empty()) return owners;
  const model::Events& events = view.events;
  const bool has_launches = has_any_launch(view);
  const std::vector<bool>& is_stream = view.device_tracks();
  StepOwners finder(view, found);
  for (EventId event = 0; event < events.size(); ++event) {
    if (view.work[event] != Work::kNone) {
      owners[event] = finder.of(event);
      continue;
    }
    const EventId launch = view.launch_of(event);
    const bool lacks_launch = has_launches && launch == kNoEvent && is_stream[events.track[event]];
    owners[event] = lacks_launch ? kWithNextWork
                                 : finder.at(events.start_ns[launch == kNoEvent ? event : launch]);
  }
  if (has_launches) follow_next_work(view, finder, owners);
  return owners;
}

}  // namespace weft::analysis
