#include "profiler/analysis/steps.h"

#include <algorithm>

#include "profiler/analysis/launches.h"
#include "profiler/analysis/parallel.h"
#include "profiler/analysis/search_near.h"
#include "profiler/analysis/step_ranges.h"
#include "profiler/analysis/step_times.h"
#include "profiler/analysis/unprofiled.h"
#include "profiler/analysis/views.h"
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
void follow_next_work(const model::Rank& rank, const RankWork& work, const std::vector<Step>& steps,
                      std::vector<StepIndex>& owners) {
  const model::Events& events = rank.events;
  std::vector<std::vector<model::EventId>> streams(rank.tracks.size());
  for (model::EventId event = 0; event < events.size(); ++event) {
    if (work.events[event] != Work::kNone) streams[events.track[event]].push_back(event);
  }
  for (std::vector<model::EventId>& stream : streams) sort_outermost_first(events, stream);
  std::vector<std::size_t> places(streams.size());
  StepFinder finder(steps);
  for (model::EventId event = 0; event < events.size(); ++event) {
    if (owners[event] != kWithNextWork) continue;
    const std::vector<model::EventId>& stream = streams[events.track[event]];
    const std::int64_t start_ns = events.start_ns[event];
    std::size_t& next = places[events.track[event]];
    next = partition_point_near(
        stream, next, [&](model::EventId other) { return events.start_ns[other] < start_ns; });
    owners[event] = next < stream.size() ? owners[stream[next]] : finder.at(start_ns);
  }
}

bool has_any_launch(const std::vector<model::EventId>& launches) {
  return std::any_of(launches.begin(), launches.end(),
                     [](model::EventId launch) { return launch != kNoEvent; });
}

void assign_work(const model::Events& events, const RankWork& work,
                 const std::vector<model::EventId>& launches, RankSteps& found) {
  const bool needs_launch = work.basis == Basis::kDevice && !found.is_by_time;
  StepFinder finder(found.steps);
  for (model::EventId event = 0; event < events.size(); ++event) {
    if (work.events[event] == Work::kNone) continue;
    const model::EventId launch = launches[event];
    if (needs_launch && launch == kNoEvent) {
      ++found.unlaunched_work;
      continue;
    }
    const StepIndex owner = finder.at(events.start_ns[launch == kNoEvent ? event : launch]);
    if (owner == kNoStep) continue;
    found.owners[event] = owner;
    extend(found.steps[owner].device, interval_of(events, event));
  }
}

/// `launches_of(index)` is asked only about the ranks that have steps.
template <typename LaunchesOf>
std::vector<RankSteps> find_steps_with(const model::Run& run, const std::vector<RankWork>& work,
                                       std::string_view name, const LaunchesOf& launches_of) {
  std::vector<std::vector<Step>> ranges = find_step_ranges(run, work, name);
  std::vector<RankSteps> found(work.size());
  for_each_index(work.size(), [&](std::size_t i) {
    const model::Events& events = run.ranks[i].events;
    found[i].steps = std::move(ranges[i]);
    model::reserve_column(found[i].owners, events.size());
    found[i].owners.assign(events.size(), kNoStep);
    if (found[i].steps.empty()) return;
    const auto& launches = launches_of(i);
    found[i].is_by_time = work[i].basis == Basis::kDevice && !has_any_launch(launches);
    chain_steps(run.ranks[i], capture_starts(run.labels, run.ranks[i]), name,
                !has_bench_steps(run, name), found[i]);
    assign_work(events, work[i], launches, found[i]);
    time_steps(run.ranks[i], work[i], name, found[i]);
  });
  return found;
}

}  // namespace

std::vector<RankSteps> find_steps(const model::Run& run, const std::vector<RankWork>& work,
                                  const std::vector<RankView>& views, std::string_view name) {
  return find_steps_with(
      run, work, name, [&](std::size_t i) -> const auto& { return views[i].launches; });
}

std::vector<RankSteps> find_steps(const model::Run& run, const std::vector<RankWork>& work,
                                  std::string_view name) {
  return find_steps_with(run, work, name, [&](std::size_t i) {
    return find_launches(run.ranks[i], run.labels, work[i]);
  });
}

std::vector<StepIndex> find_all_owners(const model::Rank& rank, const model::LabelTable& labels,
                                       const RankWork& work, const RankSteps& found) {
  std::vector<StepIndex> owners = found.owners;
  if (found.steps.empty()) return owners;
  const model::Events& events = rank.events;
  const std::vector<model::EventId> launches = find_launches(rank, labels, work);
  const bool has_launches = has_any_launch(launches);
  const std::vector<bool> is_stream = find_device_tracks(rank, labels, work);
  StepFinder finder(found.steps);
  for (model::EventId event = 0; event < events.size(); ++event) {
    if (work.events[event] != Work::kNone) continue;
    const model::EventId launch = launches[event];
    const bool lacks_launch = has_launches && launch == kNoEvent && is_stream[events.track[event]];
    owners[event] = lacks_launch ? kWithNextWork
                                 : finder.at(events.start_ns[launch == kNoEvent ? event : launch]);
  }
  if (has_launches) follow_next_work(rank, work, found.steps, owners);
  return owners;
}

}  // namespace weft::analysis
