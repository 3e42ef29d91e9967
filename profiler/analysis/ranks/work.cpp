#include "profiler/analysis/ranks/work.h"

#include <algorithm>
#include <charconv>

#include "profiler/analysis/args.h"
#include "profiler/analysis/ranks/declared.h"
#include "profiler/analysis/sorting.h"

namespace weft::analysis {
namespace {

bool is_host_communication(const Role& role) {
  return role.host && role.host->work == Work::kCommunication;
}

// A thread does one thing at a time: the copies and sums that a collective makes on its own thread
// are part of it, and hide nothing.
void drop_work_inside_communication(RankView& view) {
  std::vector<std::vector<Interval>> spans(view.rank.tracks.size());
  for (const EventId event : view.events_of(Work::kCommunication)) {
    if (view.role_of(event).is(Tag::kPostedMessage)) continue;
    spans[view.events.track[event]].push_back(view.time_of(event));
  }
  const std::vector<IntervalSet> occupied(spans.begin(), spans.end());
  for (const EventId event : view.events_of(Work::kCompute)) {
    const Interval time = view.time_of(event);
    const std::int64_t inside_ns = occupied[view.events.track[event]].covered_ns(time);
    if (inside_ns > 0 && inside_ns == time.length_ns()) view.work[event] = Work::kNone;
  }
}

// An operator on a DTensor, or on a collective's pending result, first communicates or waits, and
// then calls itself again. Only that inner one computes.
void drop_operators_around_collectives(RankView& view) {
  const auto is_collective = [](const Role& role) { return role.is(Tag::kFunctionalCollective); };
  if (std::ranges::none_of(view.roles, is_collective)) return;
  std::vector<std::vector<Interval>> spans(view.rank.tracks.size());
  for (EventId event = 0; event < view.work.size(); ++event) {
    if (is_collective(view.role_of(event)))
      spans[view.events.track[event]].push_back(view.time_of(event));
  }
  const std::vector<IntervalSet> occupied(spans.begin(), spans.end());
  for (const EventId event : view.events_of(Work::kCompute)) {
    const Interval time = view.time_of(event);
    const std::int64_t inside_ns = occupied[view.events.track[event]].covered_ns(time);
    if (inside_ns > 0 && inside_ns < time.length_ns()) view.work[event] = Work::kNone;
  }
}

// With gloo or MPI on GPUs, the host moves the data. Beside NCCL they carry only control messages,
// and an idle server waits in them.
void add_host_collectives(RankView& view, const std::vector<EventId>& communication) {
  const auto is_copy = [&](EventId event) { return view.role_of(event).is(Tag::kMemcpy); };
  const auto is_collective = [](const Role& role) {
    return role.is(Tag::kHostCollective) && is_host_communication(role);
  };
  if (!std::ranges::all_of(communication, is_copy)) return;
  if (std::ranges::none_of(view.roles, is_collective)) return;
  for (EventId event = 0; event < view.work.size(); ++event) {
    if (is_collective(view.role_of(event))) view.work[event] = Work::kCommunication;
  }
}

// A stream runs its kernels in order. One that starts inside the communication before it, and
// outlasts that, is a programmatic dependent launch.
void find_early_launches(RankView& view, const std::vector<EventId>& communication) {
  const model::Events& events = view.events;
  const auto streams = view.by_track(communication);
  std::vector<std::size_t> places(streams.size());
  for (EventId event = 0; event < view.work.size(); ++event) {
    if (view.work[event] != Work::kCompute) continue;
    const std::vector<EventId>& stream = streams[events.track[event]];
    std::size_t& next = places[events.track[event]];
    next = partition_point_near(stream, next, [&](EventId other) {
      return events.start_ns[other] < events.start_ns[event];
    });
    if (next == 0) continue;
    const std::int64_t end_ns = events.end_ns(stream[next - 1]);
    if (events.start_ns[event] < end_ns && end_ns <= events.end_ns(event) &&
        view.role_of(event).category == Category::kKernel) {
      view.released_ns.emplace(event, end_ns);
    }
  }
}

void find_capture_starts(RankView& view) {
  std::vector<std::int64_t>& starts = view.capture_starts_ns;
  const Fields stated(model::rank_attribute(view.rank, model::attribute::kCaptureStarts));
  for (std::size_t i = 0; i < stated.size(); ++i) {
    const std::string_view text = stated.item(i);
    std::from_chars(text.data(), text.data() + text.size(), starts.emplace_back());
  }
  if (!view.rank.attributes.contains(model::attribute::kCaptureStarts)) {
    for (EventId event = 0; event < view.work.size(); ++event) {
      if (view.role_of(event).is(Tag::kCaptureStart)) starts.push_back(view.events.start_ns[event]);
    }
  }
  std::ranges::sort(starts);
}

}  // namespace

void classify(RankView& view) {
  view.check_cancelled();
  const std::vector<model::LabelId>& labels = view.events.label;
  const bool on_device =
      view.rank.attributes.contains(model::attribute::kHadDeviceWork) ||
      std::ranges::any_of(labels, [&](auto label) { return view.roles[label].is_device_work; });
  view.basis = on_device ? Basis::kDevice : Basis::kHost;
  std::vector<Work> by_label;
  for (const Role& role : view.roles) {
    const std::optional<Verdict>& verdict = on_device ? role.device : role.host;
    by_label.push_back(verdict ? verdict->work : Work::kNone);
  }
  view.work.resize(labels.size());
  std::ranges::transform(labels, view.work.begin(), [&](auto label) { return by_label[label]; });
  if (!on_device) {
    drop_work_inside_communication(view);
    drop_operators_around_collectives(view);
  }
  find_capture_starts(view);
  find_unprofiled_time(view);
  if (!on_device) return;
  mark_declared_communication(view);
  const std::vector<EventId> communication = view.events_of(Work::kCommunication);
  find_early_launches(view, communication);
  add_host_collectives(view, communication);
}

void find_unprofiled_time(RankView& view) {
  const std::vector<std::int64_t>& starts = view.capture_starts_ns;
  if (starts.size() < 2) return;
  std::vector<std::optional<Interval>> captures(starts.size());
  for (EventId event = 0; event < view.work.size(); ++event) {
    if (view.work[event] == Work::kNone) continue;
    const Interval time = view.time_of(event);
    const auto next = std::upper_bound(starts.begin() + 1, starts.end(), time.start_ns);
    extend(captures[next - starts.begin() - 1], time);
  }
  std::vector<Interval> gaps;
  std::optional<Interval> before;
  for (const std::optional<Interval>& capture : captures) {
    if (!capture) continue;
    if (before) gaps.push_back({before->end_ns, capture->start_ns});
    extend(before, *capture);
  }
  view.unprofiled = IntervalSet(std::move(gaps));
}

const Verdict* verdict_of(const RankView& view, EventId event) {
  const Role& role = view.role_of(event);
  const bool on_host = !view.on_device() || (view.work[event] != Work::kNone && role.host);
  const std::optional<Verdict>& verdict = on_host ? role.host : role.device;
  return verdict ? &*verdict : nullptr;
}

}  // namespace weft::analysis
