// Where the host stands still. CUDA's synchronising calls are recorded, though not what they wait
// for. A wait for communication on the host is not recorded at all, and shows only as a pause that
// ends when the communication does.

#include <algorithm>

#include "profiler/analysis/graph/draft.h"
#include "profiler/analysis/sorting.h"

namespace weft::analysis {
namespace {

/// A launch call takes a few microseconds unless something holds it.
constexpr std::int64_t kLongLaunchNs = 25'000;
/// A launch can only be held by a full queue if at least this many are ahead of it.
constexpr std::uint32_t kShortestFullQueue = 32;
/// A shorter pause is as likely to be Python between two operators.
constexpr std::int64_t kShortestPauseNs = 100'000;
/// Of a pause: how far its end may lie from that of the work. A long sleep can cost a thread its
/// core, and gloo's worker hands over the result before it closes its range.
constexpr double kWakingShare = 0.25;

void add_blocked_launches(Draft& graph, std::vector<HostWait>& waits) {
  const RankView& view = graph.view;
  for (std::uint32_t i = 0; i < graph.tasks.size(); ++i) {
    Task& task = graph.tasks[i];
    if (task.on_host || task.launch == kNoEvent) continue;
    const Interval call = view.time_of(task.launch);
    const bool is_long = call.length_ns() >= kLongLaunchNs;
    if (task.time.end_ns <= call.end_ns) {
      const bool blocks = view.role_of(task.event).is(Tag::kCopyToHost) ||
                          (is_long && view.work[task.event] == Work::kLocalCopy);
      if (!blocks || !graph.rank.driving_threads[view.events.track[task.launch]]) continue;
      task.launched_ns =
          std::max(call.start_ns, i > 0 ? graph.tasks[i - 1].launched_ns : call.start_ns);
      waits.push_back({{task.launched_ns, call.end_ns}, task.launch, i, EdgeKind::kHostSync, true});
    } else if (is_long && i >= kShortestFullQueue &&
               graph.tasks[i - kShortestFullQueue].launch != task.launch &&
               graph.tasks[i - kShortestFullQueue].time.start_ns > call.end_ns) {
      const std::uint32_t taken =
          graph.last_to_end({std::max(call.start_ns, call.end_ns - kLongLaunchNs), call.end_ns});
      if (taken < i) waits.push_back({call, task.launch, taken, EdgeKind::kQueueFull, false});
    }
  }
}

/// A stream's or an event's call waits for the stream that was last launched to, if the times
/// allow.
void add_synchronising_calls(const Draft& graph, std::vector<HostWait>& waits) {
  const RankView& view = graph.view;
  std::vector<EventId> calls = view.events_where([&](EventId event) {
    const Role& role = view.role_of(event);
    return role.is(Tag::kHostSync) && role.category == Category::kRuntime &&
           graph.rank.driving_threads[view.events.track[event]] && view.is_chosen(event);
  });
  sort_outermost_first(view.events, calls);
  std::uint32_t launched = 0;
  std::uint32_t drained = 0;
  for (const EventId call : calls) {
    const Interval time = view.time_of(call);
    while (launched < graph.tasks.size() && graph.tasks[launched].launched_ns <= time.start_ns)
      ++launched;
    const auto wait_for = [&](std::uint32_t task, bool is_observed) {
      if (task >= launched || graph.tasks[task].on_host ||
          graph.tasks[task].time.end_ns > time.end_ns)
        return;
      waits.push_back({time, call, task, EdgeKind::kHostSync, is_observed});
    };
    wait_for(graph.last_to_end(time), true);
    wait_for(launched - 1, false);
    if (!view.role_of(call).is(Tag::kDeviceSync)) continue;
    std::vector<model::TrackId> seen;
    for (std::uint32_t task = launched; task-- > drained;) {
      const model::TrackId stream = view.events.track[graph.tasks[task].event];
      if (std::ranges::count(seen, stream) > 0) continue;
      seen.push_back(stream);
      wait_for(task, true);
    }
    drained = launched;
  }
}

/// A trace may lack the call that waited. Then a long operator ends just as a stream runs empty.
void add_unrecorded_syncs(const Draft& graph, std::vector<HostWait>& waits) {
  std::vector<Interval> known;
  known.reserve(waits.size());
  for (const HostWait& wait : waits) known.push_back(wait.time);
  const IntervalSet waiting(std::move(known));
  const std::vector<HostPiece>& pieces = graph.rank.pieces;
  for (std::size_t i = 1; i + 1 < pieces.size(); ++i) {
    const Interval piece = {pieces[i].start_ns, pieces[i + 1].start_ns};
    if (piece.length_ns() <= kLongestDispatchNs || pieces[i].kind != TimeKind::kHost) continue;
    const std::uint32_t last = graph.last_to_end({piece.end_ns - kShortestPauseNs, piece.end_ns});
    if (last == kNoIndex || graph.tasks[last].on_host || !graph.tasks[last].has_launch_edge)
      continue;
    const Interval time = {std::max(piece.start_ns, graph.tasks[last].launched_ns),
                           graph.tasks[last].time.end_ns};
    const bool is_last =
        last + 1 == graph.tasks.size() || graph.tasks[last + 1].launched_ns >= time.end_ns;
    if (is_last && time.length_ns() > kLongestDispatchNs && waiting.covered_ns(time) == 0) {
      waits.push_back({time, pieces[i].event, last, EdgeKind::kHostSync, false});
    }
  }
}

/// The stretch around the end of a task in which the host computes nothing, if it ends with it.
std::optional<Interval> pause_for(const Draft& graph, const Task& task) {
  const std::vector<HostPiece>& pieces = graph.rank.pieces;
  const std::int64_t end_ns = task.time.end_ns;
  const auto after = std::ranges::partition_point(
      pieces, [&](const HostPiece& piece) { return piece.start_ns < end_ns; });
  const bool is_own = graph.rank.driving_threads[graph.view.events.track[task.event]];
  if (is_own && !graph.view.role_of(task.event).is(Tag::kPostedMessage)) return task.time;
  const Interval held = Interval{after[-1].start_ns, end_ns}.clipped_to({task.launched_ns, end_ns});
  if (is_own) return held;
  // The host launched it, and did nothing else until it had ended.
  const bool is_idle = after[-1].kind == TimeKind::kHost;
  if (is_idle && task.launch != kNoEvent &&
      held.start_ns <= graph.view.events.end_ns(task.launch) &&
      !graph.calls[task.call].is_gradient_bucket) {
    return held;
  }
  // The host may have had the worker's core for a whole time slice, and run many operators in it.
  constexpr std::ptrdiff_t kPiecesTried = 1024;
  for (auto next = after; next != pieces.begin() && after - next < kPiecesTried; --next) {
    if (next != pieces.end() && static_cast<double>(end_ns - next->start_ns) >
                                    kWakingShare * static_cast<double>(end_ns - task.launched_ns)) {
      break;
    }
    if (next == pieces.end() || next[-1].kind != TimeKind::kHost) continue;
    const Interval pause =
        Interval{next[-1].start_ns, next->start_ns}.clipped_to({task.launched_ns, kAllTime.end_ns});
    const std::int64_t waited_ns = std::min(pause.end_ns, end_ns) - pause.start_ns;
    const auto allowed_ns =
        static_cast<std::int64_t>(kWakingShare * static_cast<double>(waited_ns));
    const std::int64_t late_ns = pause.end_ns - end_ns;
    if (waited_ns >= kShortestPauseNs && -late_ns <= allowed_ns &&
        late_ns <= std::max(kHostReactionNs, allowed_ns)) {
      return Interval{pause.start_ns, std::min(pause.end_ns, end_ns)};
    }
  }
  return std::nullopt;
}

void add_result_waits(const Draft& graph, std::vector<HostWait>& waits) {
  std::optional<std::vector<std::int64_t>> deadlines_ns;
  for (std::uint32_t i = 0; i < graph.tasks.size(); ++i) {
    const Task& task = graph.tasks[i];
    if (!task.on_host) continue;
    if (const std::optional<Interval> pause = pause_for(graph, task)) {
      const bool is_own = graph.rank.driving_threads[graph.view.events.track[task.event]];
      waits.push_back({*pause, task.event, i, EdgeKind::kResultWait, is_own});
    } else if (task.is_communication) {
      if (!deadlines_ns) deadlines_ns = graph.deadlines_ns();
      const auto due = std::ranges::lower_bound(*deadlines_ns, task.time.end_ns);
      if (due != deadlines_ns->end())
        waits.push_back({{*due, *due}, task.event, i, EdgeKind::kResultWait});
    }
  }
}

}  // namespace

std::vector<HostWait> find_host_waits(Draft& graph) {
  std::vector<HostWait> waits;
  if (graph.view.on_device()) {
    add_blocked_launches(graph, waits);
    add_synchronising_calls(graph, waits);
    add_unrecorded_syncs(graph, waits);
  }
  add_result_waits(graph, waits);
  return waits;
}

}  // namespace weft::analysis
