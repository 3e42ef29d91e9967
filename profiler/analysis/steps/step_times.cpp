#include "profiler/analysis/steps/step_times.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "profiler/analysis/args.h"

namespace weft::analysis {
namespace {

/// Pauses between ranges that take less of the steps' time cannot move a mean by a visible amount.
constexpr double kNegligiblePauses = 0.01;

/// The step name follows. The value lists, for each step, its number, its start after that of its
/// range, its length, and whether it is whole.
constexpr std::string_view kPinnedSteps = "pinned_steps:";
constexpr std::size_t kPinnedFields = 4;

/// Empty unless they are those of `steps`.
std::vector<std::int64_t> pinned_steps(const model::Rank& rank, std::string_view name,
                                       const std::vector<Step>& steps) {
  const auto found = rank.attributes.find(fmt::format("{}{}", kPinnedSteps, name));
  if (found == rank.attributes.end()) return {};
  std::vector<std::int64_t> fields = parse_counts(found->second);
  const bool fits = !fields.empty() && fields.size() == kPinnedFields * steps.size() &&
                    std::ranges::max(fields) < kAllTime.end_ns / 4;
  return fits ? fields : std::vector<std::int64_t>();
}

/// A host can launch many steps ahead, and then the device sets the pace. It gets to a step when
/// all earlier work is done, or when its main stream begins the step.
void delay_starts_to_device(const RankView& view, RankSteps& found) {
  const model::Events& events = view.events;
  const model::TrackId main = main_stream_of(view);
  std::vector<std::int64_t> begun_ns(found.steps.size(), kAllTime.end_ns);
  StepOwners owners(view, found);
  for (EventId event = 0; event < events.size(); ++event) {
    const StepIndex owner = events.track[event] == main ? owners.of(event) : kNoStep;
    if (owner != kNoStep) begun_ns[owner] = std::min(begun_ns[owner], events.start_ns[event]);
  }
  for (std::size_t i = begun_ns.size() - 1; i-- > 0;) {
    begun_ns[i] = std::min(begun_ns[i], begun_ns[i + 1]);
  }
  // Work of no step, such as that which was queued before the capture, delays the next to begin.
  std::vector<std::int64_t> freed_ns(begun_ns.size() + 1, kAllTime.start_ns);
  for (EventId event = 0; event < events.size(); ++event) {
    if (view.work[event] == Work::kNone) continue;
    const StepIndex owner = owners.of(event);
    std::size_t next = std::size_t{owner} + 1;
    if (owner == kNoStep) {
      next = std::ranges::upper_bound(begun_ns, events.start_ns[event]) - begun_ns.begin();
      if (next > 0 && found.steps[next - 1].has_next) continue;
    }
    freed_ns[next] = std::max(freed_ns[next], events.end_ns(event));
  }
  std::int64_t free_ns = kAllTime.start_ns;
  for (std::size_t i = 0; i < begun_ns.size(); ++i) {
    free_ns = std::max(free_ns, freed_ns[i]);
    Step& step = found.steps[i];
    // At a capture's start, work that begins after its range has ended was queued behind unseen
    // work.
    const bool is_queued = (i == 0 || !found.steps[i - 1].has_next) && !found.is_by_time &&
                           step.device && step.device->start_ns > step.host.end_ns;
    const std::int64_t reached_ns =
        std::min(begun_ns[i], is_queued ? std::max(free_ns, step.device->start_ns) : free_ns);
    step.time.start_ns = std::max(step.host.start_ns, reached_ns);
  }
}

std::int64_t own_end_ns(const Step& step) {
  return std::max({step.time.start_ns, step.host.end_ns, step.device.value_or(step.host).end_ns});
}

/// A step without work, where others have some, has lost its records. One with no next step is
/// known to last only as long as its range and its work, which is too short if the others go on
/// after theirs.
void mark_cut_steps(std::vector<Step>& steps) {
  const bool any_works = std::ranges::any_of(steps, [](auto& step) { return !!step.device; });
  double total_ns = 0;
  double pauses_ns = 0;
  double count = 0;
  for (const Step& step : steps) {
    if (!step.has_next || (any_works && !step.device)) continue;
    total_ns += static_cast<double>(step.time.length_ns());
    pauses_ns +=
        static_cast<double>(std::max<std::int64_t>(step.time.end_ns - own_end_ns(step), 0));
    ++count;
  }
  for (Step& step : steps) {
    const bool lacks_pause = !step.has_next && pauses_ns > kNegligiblePauses * total_ns &&
                             static_cast<double>(step.time.length_ns()) * count < total_ns;
    step.is_whole = (step.device || !any_works) && !lacks_pause;
  }
}

}  // namespace

model::TrackId main_stream_of(const RankView& view) {
  std::vector<std::pair<double, double>> loads(view.rank.tracks.size());  // Compute, then the rest.
  for (std::size_t event = 0; event < view.work.size(); ++event) {
    if (view.work[event] == Work::kNone) continue;
    auto& [compute_ns, other_ns] = loads[view.events.track[event]];
    (view.work[event] == Work::kCompute ? compute_ns : other_ns) +=
        static_cast<double>(view.events.duration_ns[event]);
  }
  return static_cast<model::TrackId>(std::ranges::max_element(loads) - loads.begin());
}

void chain_steps(const RankView& view, std::string_view name, bool is_loop, RankSteps& found) {
  std::vector<Step>& steps = found.steps;
  const auto is_other_capture = [&](const Step& step, const Step& next) {
    const auto start = std::ranges::upper_bound(view.capture_starts_ns, step.host.start_ns);
    return start != view.capture_starts_ns.end() && *start <= next.host.start_ns;
  };
  // A program's own ranges may count in fours, or in tokens. A longer stride skips steps.
  std::int64_t stride = name.empty() ? 1 : kAllTime.end_ns;
  for (std::size_t i = 1; i < steps.size(); ++i) {
    if (steps[i].number > steps[i - 1].number)
      stride = std::min(stride, steps[i].number - steps[i - 1].number);
  }
  const bool is_pinned = !pinned_steps(view.rank, name, steps).empty();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    Step& step = steps[i];
    const Step* next = i + 1 < steps.size() ? &steps[i + 1] : nullptr;
    const std::int64_t limit_ns = next != nullptr ? next->host.start_ns : kAllTime.end_ns;
    step.has_next = is_loop && next != nullptr && next->number - step.number == stride &&
                    !is_other_capture(step, *next);
    // Without launches, nothing tells how long after its range a step's work runs.
    const bool owns_all = step.has_next || is_pinned || (is_loop && found.is_by_time);
    step.owns_until_ns = owns_all ? limit_ns : step.host.end_ns;
  }
}

void time_steps(const RankView& view, std::string_view name, RankSteps& found) {
  std::vector<Step>& steps = found.steps;
  if (const std::vector<std::int64_t> pinned = pinned_steps(view.rank, name, steps);
      !pinned.empty()) {
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const std::int64_t* fields = &pinned[kPinnedFields * i];
      steps[i].number = fields[0];
      steps[i].time = Interval{0, fields[2]}.moved_by(steps[i].host.start_ns + fields[1]);
      steps[i].is_whole = fields[3] != 0;
    }
    return;
  }
  for (Step& step : steps) step.time = step.host;
  if (view.on_device()) delay_starts_to_device(view, found);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    steps[i].time.end_ns = steps[i].has_next ? steps[i + 1].time.start_ns : own_end_ns(steps[i]);
  }
  mark_cut_steps(steps);
}

void pin_steps(model::Attributes& attributes, std::string_view name,
               const std::vector<Step>& kept) {
  unpin_steps(attributes);
  std::vector<std::int64_t> fields;
  for (const Step& step : kept) {
    fields.insert(fields.end(), {step.number, step.time.start_ns - step.host.start_ns,
                                 step.time.length_ns(), step.is_whole ? 1 : 0});
  }
  attributes[fmt::format("{}{}", kPinnedSteps, name)] = fmt::format("[{}]", fmt::join(fields, ","));
}

void unpin_steps(model::Attributes& attributes) {
  std::erase_if(attributes,
                [](const auto& entry) { return entry.first.starts_with(kPinnedSteps); });
}

}  // namespace weft::analysis
