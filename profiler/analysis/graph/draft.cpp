#include "profiler/analysis/graph/draft.h"

#include <algorithm>
#include <numeric>

#include "profiler/analysis/sorting.h"
#include "profiler/analysis/steps/step_times.h"
#include "profiler/system/threads.h"
#include "storage/model/columns.h"

namespace weft::analysis {
namespace {

// Where a trace has no case to tell by: the order of what CUDA takes on current GPUs.
constexpr std::int64_t kUsualLaunchLagNs = 4'000;
constexpr std::int64_t kUsualStreamLagNs = 1'000;

/// Work on a driving thread is the host's own time, and work within other work is part of that.
std::vector<EventId> list_task_events(const Draft& graph) {
  const RankView& view = graph.view;
  std::vector<EventId> ids = view.events_where([&](EventId event) {
    return view.work[event] != Work::kNone &&
           (view.on_device() || view.work[event] == Work::kCommunication ||
            !graph.rank.driving_threads[view.events.track[event]]);
  });
  sort_outermost_first(view.events, ids);
  if (view.on_device()) return ids;
  std::vector<std::int64_t> busy_until_ns(view.rank.tracks.size(), kAllTime.start_ns);
  std::erase_if(ids, [&](EventId event) {
    std::int64_t& until_ns = busy_until_ns[view.events.track[event]];
    if (view.work[event] == Work::kCommunication) return false;
    return view.events.end_ns(event) <=
           std::exchange(until_ns, std::max(until_ns, view.events.end_ns(event)));
  });
  return ids;
}

Task task_of(const Draft& graph, EventId event, std::uint32_t call, bool has_launches) {
  const RankView& view = graph.view;
  Task task{.event = event,
            .time = view.working_time_of(event),
            .call = call,
            .is_communication = view.work[event] == Work::kCommunication,
            .on_host = view.role_of(event).host.has_value()};
  if (call != kNoIndex)
    task.time.start_ns = graph.calls[call].posted_ns.value_or(task.time.start_ns);
  task.launched_ns = task.time.start_ns;
  if (!task.on_host) {
    task.launch = view.launch_of(event);
  } else if (call != kNoIndex && !graph.rank.driving_threads[view.events.track[event]]) {
    task.launch = graph.calls[call].launch == event ? kNoEvent : graph.calls[call].launch;
  }
  if (task.launch != kNoEvent) {
    const Interval launching = view.time_of(task.launch);
    const bool holds_it = task.on_host && launching.end_ns >= task.time.end_ns;
    task.launched_ns = holds_it
                           ? launching.start_ns
                           : std::clamp(task.time.start_ns, launching.start_ns, launching.end_ns);
  } else if (!task.on_host) {
    task.has_launch_edge = false;
    if (has_launches) task.launched_ns = kAllTime.start_ns;
  }
  return task;
}

void list_tasks(Draft& graph) {
  const RankView& view = graph.view;
  std::vector<std::pair<EventId, std::uint32_t>> owners;
  for (std::uint32_t call = 0; call < graph.calls.size(); ++call) {
    for (const EventId event : graph.calls[call].events) owners.emplace_back(event, call);
  }
  std::ranges::sort(owners);
  const std::vector<EventId> ids = list_task_events(graph);
  const bool has_launches =
      view.on_device() && std::ranges::any_of(ids, [&](EventId event) {
        return view.launch_of(event) != kNoEvent && view.launch_of(event) != event;
      });
  model::reserve_column(graph.tasks, ids.size());
  for (const EventId event : ids) {
    const auto owner = view.work[event] == Work::kCommunication
                           ? std::ranges::lower_bound(owners, std::pair(event, 0U))
                           : owners.end();
    const bool is_owned = owner != owners.end() && owner->first == event;
    graph.tasks.push_back(task_of(graph, event, is_owned ? owner->second : kNoIndex, has_launches));
  }
  const std::vector<Task>& tasks = graph.tasks;
  sort_by_merging_runs(graph.tasks, [](auto& a, auto& b) { return a.launched_ns < b.launched_ns; });
  graph.by_end.resize(tasks.size());
  std::iota(graph.by_end.begin(), graph.by_end.end(), 0);
  graph.streams.resize(view.rank.tracks.size());
  for (const std::uint32_t i : graph.by_end)
    graph.streams[view.events.track[tasks[i].event]].push_back(i);
  for (std::vector<std::uint32_t>& stream : graph.streams) {
    sort_by_merging_runs(
        stream, [&](auto a, auto b) { return tasks[a].time.start_ns < tasks[b].time.start_ns; });
  }
  sort_by_merging_runs(graph.by_end,
                       [&](auto a, auto b) { return tasks[a].time.end_ns < tasks[b].time.end_ns; });
}

void add_work_nodes(Draft& graph, const std::vector<Interval>& transfers) {
  const RankView& view = graph.view;
  std::vector<EventId> joins;  // By call.
  for (const Call& call : graph.calls)
    joins.push_back(call.events[meeting_place(call, transfers[joins.size()])]);
  const model::TrackId main = main_stream_of(view);
  StepOwners owners(view, graph.steps);
  graph.rank.call_nodes.assign(graph.calls.size(), kNoNode);
  model::reserve_column(graph.nodes, 3 * graph.tasks.size() + 2 * graph.calls.size());
  for (Task& task : graph.tasks) {
    Node node{.time = task.time,
              .event = task.event,
              .work = view.work[task.event],
              .is_main = view.events.track[task.event] == main,
              .step = owners.of(task.event)};
    task.first = task.last = static_cast<NodeId>(graph.nodes.size());
    if (task.call != kNoIndex && joins[task.call] == task.event) {
      Node& arrival = graph.nodes.emplace_back(node);
      arrival.time.end_ns = node.time.start_ns;
      arrival.kind = NodeKind::kArrival;
      if (transfers[task.call].start_ns <= node.time.end_ns)
        node.time = node.time.clipped_to(transfers[task.call]);
      graph.rank.call_nodes[task.call] = ++task.last;
      graph.edges.push_back({task.last, {task.first, EdgeKind::kStreamOrder, true}});
    }
    graph.nodes.push_back(node);
  }
}

std::int64_t median_or(std::vector<std::int64_t>& lags_ns, std::int64_t usual_ns) {
  if (lags_ns.empty()) return usual_ns;
  const auto middle = lags_ns.begin() + std::ssize(lags_ns) / 2;
  std::ranges::nth_element(lags_ns, middle);
  return *middle;
}

void add_stream_order(Draft& graph) {
  std::vector<std::int64_t> launch_lags_ns;
  std::vector<std::int64_t> stream_lags_ns;
  for (const std::vector<std::uint32_t>& stream : graph.streams) {
    for (std::size_t i = 1; i < stream.size(); ++i) {
      const Task& before = graph.tasks[stream[i - 1]];
      const Task& task = graph.tasks[stream[i]];
      // A thread can have several messages under way.
      if (task.on_host && before.time.end_ns > task.time.start_ns) continue;
      graph.edges.push_back({task.first, {before.last, EdgeKind::kStreamOrder, true}});
      const bool was_queued = !task.has_launch_edge || task.launched_ns <= before.time.end_ns;
      const std::int64_t lag_ns =
          task.time.start_ns - (was_queued ? before.time.end_ns : task.launched_ns);
      if (task.is_communication || lag_ns < 0 || lag_ns > kDeviceReactionNs) continue;
      (was_queued ? stream_lags_ns : launch_lags_ns).push_back(lag_ns);
    }
  }
  graph.launch_lag_ns = median_or(launch_lags_ns, kUsualLaunchLagNs);
  graph.stream_lag_ns = median_or(stream_lags_ns, kUsualStreamLagNs);
}

/// The times at which a host node must end, in order.
std::vector<std::int64_t> list_cuts(const Draft& graph, const std::vector<HostWait>& waits) {
  std::vector<std::int64_t> cuts_ns;
  for (const Task& task : graph.tasks) {
    if (task.has_launch_edge) cuts_ns.push_back(task.launched_ns);
  }
  for (const HostWait& wait : waits) cuts_ns.push_back(wait.time.start_ns);
  for (const Step& step : graph.steps.steps) {
    cuts_ns.insert(cuts_ns.end(), {step.host.start_ns, step.host.end_ns});
    if (step.has_next) cuts_ns.push_back(step.owns_until_ns);
  }
  const std::vector<HostPiece>& pieces = graph.rank.pieces;
  if (pieces.size() > 1)
    cuts_ns.insert(cuts_ns.end(), {pieces[1].start_ns, pieces.back().start_ns});
  sort_by_merging_runs(cuts_ns, std::less());
  cuts_ns.erase(std::unique(cuts_ns.begin(), cuts_ns.end()), cuts_ns.end());
  return cuts_ns;
}

/// The host is a chain of nodes without gaps, the first of which has no length.
void add_host_nodes(Draft& graph, std::vector<HostWait> waits) {
  sort_by_merging_runs(waits, [](auto& a, auto& b) { return a.time.start_ns < b.time.start_ns; });
  const std::vector<std::int64_t> cuts_ns = list_cuts(graph, waits);
  graph.rank.first_host = static_cast<NodeId>(graph.nodes.size());
  // Without launches, nothing ties a device's work to its host.
  if (cuts_ns.empty() ||
      (graph.view.on_device() && std::ranges::none_of(graph.tasks, &Task::has_launch_edge)))
    return;
  const std::vector<HostPiece>& pieces = graph.rank.pieces;
  std::int64_t now_ns = cuts_ns[0];
  EventId piece = 0;
  const auto add = [&](NodeKind kind, std::int64_t end_ns, EventId event) {
    const auto id = static_cast<NodeId>(graph.nodes.size());
    if (id > graph.rank.first_host)
      graph.edges.push_back({id, {id - 1, EdgeKind::kThreadOrder, true}});
    graph.nodes.push_back({{now_ns, end_ns}, 0, event, kind});
    now_ns = end_ns;
    return id;
  };
  auto wait = waits.begin();
  auto task = graph.tasks.begin();
  NodeId launcher = 0;  // The last kHost.
  model::TrackId thread = kNoIndex;
  for (const std::int64_t cut_ns : cuts_ns) {
    if (cut_ns >= now_ns) {
      while (piece + 1 < pieces.size() && pieces[piece + 1].start_ns <= now_ns) ++piece;
      launcher = add(NodeKind::kHost, cut_ns, piece);
    }
    for (; task != graph.tasks.end() && (task->launched_ns <= cut_ns || !task->has_launch_edge);
         ++task) {
      if (!task->has_launch_edge) continue;
      if (task->launch != kNoEvent && cut_ns == now_ns && launcher > graph.rank.first_host) {
        const model::TrackId before = std::exchange(thread, graph.view.events.track[task->launch]);
        Edge& last = graph.edges.back().second;
        if (before != kNoIndex && before != thread && last.kind == EdgeKind::kThreadOrder) {
          last = {last.from, EdgeKind::kForwardToBackward, false};
        }
      }
      graph.edges.push_back({task->first, {launcher, EdgeKind::kLaunch, task->launch != kNoEvent}});
    }
    for (; wait != waits.end() && wait->time.start_ns <= cut_ns; ++wait) {
      const bool goes_on = graph.nodes.back().kind == NodeKind::kHostWait;
      if (!goes_on) add(NodeKind::kHostWait, wait->time.end_ns, wait->event);
      graph.nodes.back().time.end_ns = now_ns = std::max(now_ns, wait->time.end_ns);
      if (wait->task == kNoIndex) continue;
      graph.edges.push_back({static_cast<NodeId>(graph.nodes.size() - 1),
                             {graph.tasks[wait->task].last, wait->kind, wait->is_observed}});
    }
  }
}

}  // namespace

std::uint32_t Draft::last_to_end(Interval time) const {
  const auto after = std::ranges::partition_point(
      by_end, [&](std::uint32_t task) { return tasks[task].time.end_ns <= time.end_ns; });
  const bool is_within = after != by_end.begin() && tasks[after[-1]].time.end_ns >= time.start_ns;
  return is_within ? after[-1] : kNoIndex;
}

std::vector<std::int64_t> Draft::deadlines_ns() const {
  std::vector<std::int64_t> times_ns;
  EventId last = kNoEvent;
  for (const HostPiece& piece : rank.pieces) {
    if (piece.activity == kNoEvent || std::exchange(last, piece.activity) == piece.activity)
      continue;
    if (view.role_of(piece.activity).is(Tag::kOptimizerStep)) times_ns.push_back(piece.start_ns);
  }
  for (const Step& step : steps.steps) times_ns.push_back(step.host.end_ns);
  std::ranges::sort(times_ns);
  return times_ns;
}

void fill_draft(Draft& graph, const std::vector<Interval>& transfers) {
  graph.rank.driving_threads = find_driving_threads(graph.view, graph.steps);
  // Side by side, so that even one rank keeps two cores busy.
  system::for_each_index(2, [&](std::size_t job) {
    if (job == 0) {
      graph.rank.pieces = divide_host_time(graph.view, graph.steps, graph.rank.driving_threads);
      return;
    }
    list_tasks(graph);
    model::reserve_column(graph.edges, 4 * graph.tasks.size() + 4 * graph.calls.size());
    add_work_nodes(graph, transfers);
    add_stream_order(graph);
  });
  graph.view.check_cancelled();
  add_host_nodes(graph, find_host_waits(graph));
  add_stream_waits(graph);
  graph.rank.first_join = static_cast<NodeId>(graph.nodes.size());
}

}  // namespace weft::analysis
