#include "profiler/analysis/steps.h"

#include <algorithm>
#include <charconv>

#include "profiler/analysis/launches.h"
#include "profiler/analysis/parallel.h"
#include "profiler/analysis/search_near.h"
#include "profiler/analysis/views.h"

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
void follow_next_work(const model::Rank& rank, const RankWork& work, RankSteps& found) {
  const model::Events& events = rank.events;
  std::vector<std::vector<model::EventId>> streams(rank.tracks.size());
  for (model::EventId event = 0; event < events.size(); ++event) {
    if (work.events[event] != Work::kNone) streams[events.track[event]].push_back(event);
  }
  for (std::vector<model::EventId>& stream : streams) sort_outermost_first(events, stream);
  std::vector<std::size_t> places(streams.size());
  StepFinder finder(found.steps);
  for (model::EventId event = 0; event < events.size(); ++event) {
    if (found.owners[event] != kWithNextWork) continue;
    const std::vector<model::EventId>& stream = streams[events.track[event]];
    const std::int64_t start_ns = events.start_ns[event];
    std::size_t& next = places[events.track[event]];
    next = partition_point_near(
        stream, next, [&](model::EventId other) { return events.start_ns[other] < start_ns; });
    found.owners[event] = next < stream.size() ? found.owners[stream[next]] : finder.at(start_ns);
  }
}

void assign_owners(const RankView& view, RankSteps& found) {
  const model::Rank& rank = view.rank;
  const RankWork& work = view.work;
  const model::Events& events = rank.events;
  // To spare a column, each event's owner takes the place of its launch.
  found.owners =
      view.found_launches ? *view.found_launches : find_launches(rank, view.labels, work);
  const bool has_launches = std::any_of(found.owners.begin(), found.owners.end(),
                                        [](model::EventId launch) { return launch != kNoEvent; });
  const bool on_device = work.basis == Basis::kDevice;
  found.is_by_time = on_device && !has_launches;
  const std::vector<bool> is_stream = find_device_tracks(rank, view.labels, work);
  StepFinder finder(found.steps);
  for (model::EventId event = 0; event < events.size(); ++event) {
    const model::EventId launch = found.owners[event];
    const bool lacks_launch = has_launches && launch == kNoEvent && is_stream[events.track[event]];
    if (lacks_launch && work.events[event] == Work::kNone) {
      found.owners[event] = kWithNextWork;
    } else if (lacks_launch && on_device) {
      found.owners[event] = kNoStep;
      ++found.unlaunched_work;
    } else {
      found.owners[event] = finder.at(events.start_ns[launch == kNoEvent ? event : launch]);
    }
  }
  if (has_launches) follow_next_work(rank, work, found);
}

void measure_extents(const model::Events& events, const RankWork& work, RankSteps& found) {
  for (std::size_t event = 0; event < events.size(); ++event) {
    if (work.events[event] == Work::kNone || found.owners[event] == kNoStep) continue;
    std::optional<Interval>& extent = found.steps[found.owners[event]].device;
    const Interval own = interval_of(events, event);
    const Interval before = extent.value_or(own);
    extent = {std::min(before.start_ns, own.start_ns), std::max(before.end_ns, own.end_ns)};
  }
}

RankSteps find_rank_steps(const RankView& view, const StepRule& rule) {
  RankSteps found{.steps = list_steps(view.rank, view.work, rule)};
  if (found.steps.empty()) {
    found.owners.assign(view.rank.events.size(), kNoStep);
    return found;
  }
  assign_owners(view, found);
  measure_extents(view.rank.events, view.work, found);
  return found;
}

}  // namespace

std::vector<RankSteps> find_steps(const model::Run& run, const std::vector<RankView>& views,
                                  std::string_view name) {
  const StepRule rule = step_rule(run, name);
  std::vector<RankSteps> found(views.size());
  for_each_index(views.size(), [&](std::size_t i) { found[i] = find_rank_steps(views[i], rule); });
  return found;
}

std::vector<RankSteps> find_steps(const model::Run& run, const std::vector<RankWork>& work,
                                  std::string_view name) {
  // Steps need no activity, and a rank without steps no launches.
  std::vector<RankView> views;
  views.reserve(work.size());
  for (std::size_t i = 0; i < work.size(); ++i) {
    views.push_back({run.labels, run.ranks[i], work[i]});
  }
  return find_steps(run, views, name);
}

}  // namespace weft::analysis
