// Which work waits for work on another stream. Few traces record that, so it is inferred: from
// timing where the wait blocked, and otherwise from what PyTorch does. A wait that the times
// contradict is never added.
//
// PyTorch's habits: a collective waits for the work that was launched last before it. All-gathers
// are waited for in turn, at each cudaStreamWaitEvent, or one ahead if the trace lacks those.
// Another call is waited for at once if such a wait follows it. Gradient buckets and the rest are
// waited for when the backward pass ends, at the latest by the optimizer.

#include <algorithm>
#include <deque>
#include <map>

#include "profiler/analysis/args.h"
#include "profiler/analysis/graph/draft.h"

namespace weft::analysis {
namespace {

/// Beyond twice the usual lag, for traces whose times are whole microseconds.
constexpr std::int64_t kLagSlackNs = 1'000;

class StreamWaitFinder {
 public:
  explicit StreamWaitFinder(Draft& graph)
      : graph_(graph),
        view_(graph.view),
        tasks_(graph.tasks),
        free_ns_(tasks_.size(), kAllTime.start_ns),
        is_awaited_(tasks_.size()),
        deadlines_ns_(graph.deadlines_ns()) {
    for (const std::vector<std::uint32_t>& stream : graph.streams) {
      for (std::size_t i = 1; i < stream.size(); ++i)
        free_ns_[stream[i]] = tasks_[stream[i - 1]].time.end_ns;
    }
  }

  void add_all() {
    read_wait_calls();
    for (std::uint32_t task = 0; task < tasks_.size(); ++task) {
      const bool is_collective = tasks_[task].is_communication;
      // A collective waits for the stream that issued it.
      if (is_collective && !tasks_[task].on_host) link(last_local_, task);
      const bool was_blocked = link_by_timing(task);
      if (tasks_[task].on_host) continue;
      if (is_collective) {
        note_collective(task);
      } else {
        link_to_results(task, was_blocked);
        last_local_ = task;
      }
    }
  }

 private:
  model::TrackId stream_of(std::uint32_t task) const {
    return view_.events.track[tasks_[task].event];
  }

  /// Returns whether `to` can have waited for `from`.
  bool link(std::uint32_t from, std::uint32_t to, bool is_observed = false) {
    if (from == kNoIndex || tasks_[from].time.end_ns > tasks_[to].time.start_ns) return false;
    if (stream_of(from) != stream_of(to)) {
      const bool is_chunk = tasks_[from].is_communication != tasks_[to].is_communication &&
                            (is_fused(from) || is_fused(to));
      graph_.edges.push_back(
          {tasks_[to].first,
           {tasks_[from].last, is_chunk ? EdgeKind::kChunk : EdgeKind::kStreamWait, is_observed}});
      free_ns_[to] = std::max(free_ns_[to], tasks_[from].time.end_ns);
    }
    if (!tasks_[to].is_communication) is_awaited_[from] = true;
    return true;
  }

  bool is_fused(std::uint32_t task) const {
    return tasks_[task].call != kNoIndex && traits(graph_.calls[tasks_[task].call].op).is_fused;
  }

  /// Takes the recorded waits, and the times of the calls that ask for one. Those within a
  /// collective's call make its own stream wait, and say nothing of its result.
  void read_wait_calls() {
    if (!view_.on_device()) return;
    std::vector<Interval> issuing;
    model::ArgsReader args(view_.events.args);
    for (const EventId event :
         view_.events_where([&](EventId id) { return view_.role_of(id).tags != 0; })) {
      const Role& role = view_.role_of(event);
      if (role.is(Tag::kStreamWait)) link_recorded(event, Fields(args.at(event)));
      if (role.is(Tag::kStreamWaitCall)) wait_calls_ns_.push_back(view_.events.start_ns[event]);
      if (role.is_range() && (role.is(Tag::kBackendRange) || role.is(Tag::kCollectiveOperator))) {
        issuing.push_back(view_.time_of(event));
      }
    }
    const IntervalSet calls(std::move(issuing));
    std::erase_if(wait_calls_ns_, [&](std::int64_t ns) {
      return calls.covered_ns({ns, ns + 1}) > 0;
    });
    std::ranges::sort(wait_calls_ns_);
  }

  /// Correlation ids number the host's calls, so they tell what was launched before the event's
  /// record and after the wait.
  void link_recorded(EventId wait, const Fields& args) {
    if (streams_by_name_.empty()) {
      for (model::TrackId track = 0; track < graph_.streams.size(); ++track) {
        if (!graph_.streams[track].empty())
          streams_by_name_[view_.rank.tracks[track].thread_id] = track;
      }
    }
    const auto source = streams_by_name_.find(args.text("wait_on_stream"));
    if (source == streams_by_name_.end()) return;
    const auto first_after = [&](const std::vector<std::uint32_t>& stream, std::int64_t id) {
      return std::ranges::partition_point(
          stream, [&](std::uint32_t task) { return view_.events.link[tasks_[task].event] < id; });
    };
    const std::int64_t id = view_.events.link[wait];
    const std::vector<std::uint32_t>& waiting = graph_.streams[view_.events.track[wait]];
    const std::vector<std::uint32_t>& awaited = graph_.streams[source->second];
    const auto to = first_after(waiting, id);
    const auto from = first_after(
        awaited, std::min(id, args.count("wait_on_cuda_event_record_corr_id").value_or(id)));
    if (to != waiting.end() && from != awaited.begin()) link(from[-1], *to, true);
  }

  /// Work that starts well after its launch and its stream allow waited for what ended just before.
  bool link_by_timing(std::uint32_t to) {
    const Task& task = tasks_[to];
    std::int64_t due_ns = free_ns_[to] + 2 * graph_.stream_lag_ns;
    std::int64_t ready_ns = free_ns_[to];
    if (task.has_launch_edge && task.launch != kNoEvent) {
      due_ns = std::max(due_ns, task.launched_ns + 2 * graph_.launch_lag_ns);
      ready_ns = std::max(ready_ns, task.launched_ns);
    }
    if (task.time.start_ns <= due_ns + kLagSlackNs) return false;
    const std::int64_t reaction_ns = task.on_host ? kHostReactionNs : kDeviceReactionNs;
    const std::uint32_t from = graph_.last_to_end(
        {std::max(ready_ns + 1, task.time.start_ns - reaction_ns), task.time.start_ns});
    if (from == kNoIndex || from == to || tasks_[from].launched_ns > task.launched_ns) return false;
    return link(from, to) && tasks_[from].is_communication;
  }

  void note_collective(std::uint32_t task) {
    const std::uint32_t call = tasks_[task].call;
    if (call == kNoIndex || (last_local_ != kNoIndex && stream_of(task) == stream_of(last_local_)))
      return;
    const Call& made = graph_.calls[call];
    (traits(made.op).gathers ? gathers_ : others_).push_back(task);
    const bool is_left_to_run = made.is_gradient_bucket || made.op == Op::kSend;
    just_launched_ = is_left_to_run ? kNoIndex : task;
  }

  /// A wait that never blocked shows in no timing, but would block if the collective took longer.
  void link_to_results(std::uint32_t to, bool was_blocked) {
    const std::int64_t now_ns = tasks_[to].launched_ns;
    std::int64_t asked = was_blocked ? -1 : 0;
    for (; next_call_ < wait_calls_ns_.size() && wait_calls_ns_[next_call_] <= now_ns; ++next_call_)
      ++asked;
    // FSDP fetches one unit ahead, and waits for its gathers in turn.
    while (!gathers_.empty()) {
      const bool is_due = wait_calls_ns_.empty() ? gathers_.size() > 1 : asked > 0;
      if (!is_awaited_[gathers_.front()]) {
        if (!is_due || !link(gathers_.front(), to)) break;
        --asked;
      }
      gathers_.pop_front();
    }
    // A call that is not asynchronous is waited for at once.
    const std::uint32_t last = std::exchange(just_launched_, kNoIndex);
    if (last != kNoIndex && !is_awaited_[last] && (wait_calls_ns_.empty() || asked > 0))
      link(last, to);
    // The rest is waited for when the backward pass ends, at the latest by the optimizer.
    bool is_due = last_local_ != kNoIndex && tasks_[to].launch != kNoEvent &&
                  tasks_[last_local_].launch != kNoEvent &&
                  thread_of(to) != thread_of(last_local_) && !others_.empty() &&
                  graph_.calls[tasks_[others_.back()].call].is_gradient_bucket;
    for (; next_deadline_ < deadlines_ns_.size() && deadlines_ns_[next_deadline_] <= now_ns;
         ++next_deadline_) {
      is_due = true;
    }
    if (!is_due) return;
    for (const std::uint32_t task : std::exchange(others_, {})) {
      if (!is_awaited_[task]) link(task, to);
    }
  }

  model::TrackId thread_of(std::uint32_t task) const {
    return view_.events.track[tasks_[task].launch];
  }

  Draft& graph_;
  const RankView& view_;
  const std::vector<Task>& tasks_;
  std::vector<std::int64_t> free_ns_;  // By task: when all that it is known to wait for has ended.
  std::vector<bool> is_awaited_;
  std::map<std::string_view, model::TrackId> streams_by_name_;
  std::vector<std::int64_t> wait_calls_ns_;
  std::vector<std::int64_t> deadlines_ns_;
  std::size_t next_call_ = 0;
  std::size_t next_deadline_ = 0;
  std::uint32_t last_local_ = kNoIndex;  // The last launch that does not communicate.
  std::uint32_t just_launched_ = kNoIndex;
  // The collectives on streams of their own that may yet be waited for.
  std::deque<std::uint32_t> gathers_;
  std::deque<std::uint32_t> others_;
};

}  // namespace

void add_stream_waits(Draft& graph) { StreamWaitFinder(graph).add_all(); }

}  // namespace weft::analysis
