#include "profiler/analysis/steps.h"

#include <algorithm>
#include <charconv>

#include "profiler/analysis/launches.h"
#include "profiler/analysis/parallel.h"
#include "profiler/analysis/search_near.h"
#include "profiler/analysis/views.h"
#include "storage/model/columns.h"

namespace weft::analysis {
namespace {

/// What a label says about steps.
struct StepMark {
  bool is_step = false;
  std::optional<std::int64_t> number;
};

StepMark mark_named(const model::Label& label, std::string_view name) {
  // The device's copy of a range has the range's name.
  if (!model::is_slice(label.phase) || label.category == "gpu_user_annotation" ||
      !label.name.starts_with(name)) {
    return {};
  }
  const std::string_view rest = std::string_view(label.name).substr(name.size());
  // PyTorch appends ", op_id = 17" to the ranges that it sends to NVTX.
  if (rest.empty() || rest.starts_with(", ")) return {true, std::nullopt};
  if (rest[0] != '#' && rest[0] != ' ') return {};
  std::int64_t number = 0;
  const char* end = rest.data() + rest.size();
  const auto parsed = std::from_chars(rest.data() + 1, end, number);
  if (parsed.ec != std::errc() || number < 0) return {};
  return {parsed.ptr == end || *parsed.ptr == ',', number};
}

struct StepRule {
  std::vector<StepMark> marks;  ///< By label.
  bool main_thread_only = false;
};

StepRule step_rule(const model::Run& run, std::string_view name) {
  const bool is_bench = name.empty() && run.attributes.contains(model::attribute::kBench);
  StepRule rule{.main_thread_only = is_bench};
  for (const model::Label& label : run.labels) {
    const bool is_wefts = model::is_slice(label.phase) && label.category.starts_with("weft_");
    rule.marks.push_back(is_bench ? StepMark{is_wefts, std::nullopt}
                                  : mark_named(label, name.empty() ? "ProfilerStep" : name));
  }
  return rule;
}

std::vector<Step> list_steps(const model::Rank& rank, const RankWork& work, const StepRule& rule) {
  const model::Events& events = rank.events;
  std::vector<model::EventId> ranges;
  for (model::EventId event = 0; event < events.size(); ++event) {
    if (!rule.marks[events.label[event]].is_step) continue;
    if (work.basis == Basis::kDevice && work.events[event] != Work::kNone) continue;
    const model::Track& track = rank.tracks[events.track[event]];
    if (!rule.main_thread_only || track.thread_id == track.process_id) ranges.push_back(event);
  }
  sort_outermost_first(events, ranges);
  std::vector<Step> steps;
  for (const model::EventId range : ranges) {
    if (!steps.empty() && events.end_ns(range) <= steps.back().host.end_ns) continue;
    steps.push_back({.number = rule.marks[events.label[range]].number.value_or(std::ssize(steps)),
                     .range = range,
                     .host = interval_of(events, range)});
  }
  return steps;
}

class StepFinder {
 public:
  explicit StepFinder(const std::vector<Step>& steps) : steps_(&steps) {}

  StepIndex at(std::int64_t time_ns) {
    after_ = partition_point_near(*steps_, after_,
                                  [&](const Step& step) { return step.host.start_ns <= time_ns; });
    if (after_ == 0 || time_ns >= (*steps_)[after_ - 1].host.end_ns) return kNoStep;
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
  const bool needs_launch = work.basis == Basis::kDevice && has_any_launch(launches);
  found.is_by_time = work.basis == Basis::kDevice && !needs_launch;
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
  const StepRule rule = step_rule(run, name);
  std::vector<RankSteps> found(work.size());
  for_each_index(work.size(), [&](std::size_t i) {
    const model::Events& events = run.ranks[i].events;
    found[i].steps = list_steps(run.ranks[i], work[i], rule);
    model::reserve_column(found[i].owners, events.size());
    found[i].owners.assign(events.size(), kNoStep);
    if (!found[i].steps.empty()) assign_work(events, work[i], launches_of(i), found[i]);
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
