#include "profiler/analysis/steps/steps.h"

#include <algorithm>

#include "profiler/analysis/sorting.h"
#include "profiler/analysis/steps/step_ranges.h"
#include "profiler/analysis/steps/step_times.h"
#include "profiler/system/threads.h"
#include "storage/model/columns.h"

namespace weft::analysis {
namespace {

class StepFinder {
 public:
  explicit StepFinder(const std::vector<Step>& steps) : steps_(&steps) {}

  StepIndex at(std::int64_t time_ns) {
    after_ = partition_point_near(*steps_, after_,
                                  [&](const Step& step) { return step.host.start_ns <= time_ns; });
    if (after_ == 0 || time_ns >= (*steps_)[after_ - 1].owns_until_ns) return kNoStep;
    return static_cast<StepIndex>(after_ - 1);
  }

 private:
  const std::vector<Step>* steps_;
  std::size_t after_ = 0;
};

constexpr StepIndex kWithNextWork = kNoStep - 1;

/// What else is drawn on a stream, such as a range or the end of a flow, goes with the work that
/// it leads to.
void follow_next_work(const RankView& view, const std::vector<Step>& steps,
                      std::vector<StepIndex>& owners) {
  const model::Events& events = view.events;
  const auto streams =
      view.by_track(view.events_where([&](EventId id) { return view.work[id] != Work::kNone; }));
  std::vector<std::size_t> places(streams.size());
  StepFinder finder(steps);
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
  StepFinder finder(found.steps);
  for (EventId event = 0; event < view.work.size(); ++event) {
    if (view.work[event] == Work::kNone) continue;
    const EventId launch = view.on_device() ? view.launch_of(event) : kNoEvent;
    if (needs_launch && launch == kNoEvent) {
      ++found.unlaunched_work;
      continue;
    }
    const StepIndex owner = finder.at(view.events.start_ns[launch == kNoEvent ? event : launch]);
    if (owner == kNoStep) continue;
    found.owners[event] = owner;
    extend(found.steps[owner].device, view.time_of(event));
  }
}

}  // namespace

Steps find_steps(const RankViews& ranks, std::string_view name) {
  if (ranks.empty()) return {};
  Steps all = find_step_ranges(ranks, name);
  system::for_each_index(ranks.size(), [&](std::size_t i) {
    const RankView& view = ranks[i];
    RankSteps& found = all.ranks[i];
    model::reserve_column(found.owners, view.events.size());
    found.owners.assign(view.events.size(), kNoStep);
    if (found.steps.empty()) return;
    found.is_by_time = view.on_device() && !has_any_launch(view);
    chain_steps(view, name, !has_bench_steps(view.run, name), found);
    assign_work(view, found);
    time_steps(view, name, found);
  });
  return all;
}

std::vector<StepIndex> find_all_owners(const RankView& view, const RankSteps& found) {
  std::vector<StepIndex> owners = found.owners;
  if (found.steps.empty()) return owners;
  const model::Events& events = view.events;
  const bool has_launches = has_any_launch(view);
  const std::vector<bool>& is_stream = view.device_tracks();
  StepFinder finder(found.steps);
  for (EventId event = 0; event < events.size(); ++event) {
    if (view.work[event] != Work::kNone) continue;
    const EventId launch = view.launch_of(event);
    const bool lacks_launch = has_launches && launch == kNoEvent && is_stream[events.track[event]];
    owners[event] = lacks_launch ? kWithNextWork
                                 : finder.at(events.start_ns[launch == kNoEvent ? event : launch]);
  }
  if (has_launches) follow_next_work(view, found.steps, owners);
  return owners;
}

}  // namespace weft::analysis
