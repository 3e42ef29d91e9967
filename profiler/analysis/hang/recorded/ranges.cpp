#include "profiler/analysis/hang/recorded/ranges.h"

#include <algorithm>
#include <span>

#include "profiler/analysis/args.h"
#include "profiler/calls/evidence.h"

namespace weft::hang {
namespace {

using analysis::EventId;
using analysis::Fields;
using analysis::RankView;
using analysis::Tag;
using calls::kMostRanks;
using model::Op;

/// The library's call that makes a group of some ranks, by messages among them.
constexpr std::string_view kSubgroupName = "subgroup";

/// A thread's word that it is a member of a communicator.
struct Membership {
  std::string communicator;
  std::int64_t size = 0;
  std::int64_t place = 0;
  std::int64_t time_ns = 0;
};

struct RecordedThread {
  const RankView* view = nullptr;
  model::TrackId track = 0;
  std::vector<RecordedCall> calls;
  std::vector<Membership> memberships;
  // Of ncclGroupStart, and the calls since the outermost.
  int group_depth = 0;
  std::size_t first_in_group = 0;

  const std::string& process() const { return view->rank.tracks[track].process_id; }
};

bool is_open(const RankView& view, EventId event) {
  return view.label_of(event).phase == model::Phase::kUnfinishedSlice;
}

RecordedCall call_in_range(const RankView& view, EventId event, const Fields& args, Op op) {
  return {.op = op,
          .communicator = std::string(args.text("communicator")),
          .sequence = args.count("sequence"),
          .bytes = args.count("bytes"),
          .dtype = std::string(args.text("dtype")),
          .reduction = std::string(args.text("reduce_op")),
          .peer = args.count(args.text("root").empty() ? "peer" : "root"),
          .outcome = is_open(view, event) ? Outcome::kOpen : Outcome::kFinished,
          .time = view.time_of(event)};
}

void note_membership(RecordedThread& thread, const Fields& args, std::int64_t time_ns) {
  const auto size = args.count("ranks");
  const auto place = args.count("rank");
  if (!size || !place || *place >= *size || *size > kMostRanks) return;
  const std::string_view communicator = args.text("communicator");
  const auto is_it = [&](const Membership& known) {
    return known.communicator == communicator && known.place == *place && known.size == *size;
  };
  if (std::ranges::none_of(thread.memberships, is_it))
    thread.memberships.push_back({std::string(communicator), *size, *place, time_ns});
}

/// The library marks a failure after the call's range, and each message of a batch within it.
void read_weft_mark(RecordedThread& thread, std::string_view name, RecordedCall mark) {
  std::vector<RecordedCall>& calls = thread.calls;
  const auto is_marked = [&](const RecordedCall& call) {
    return call.communicator == mark.communicator && call.sequence == mark.sequence &&
           model::traits(call.op).is_message == model::traits(mark.op).is_message;
  };
  const bool has_range = !calls.empty() && is_marked(calls.back());
  if (name == "connected") {
    while (!calls.empty() && calls.back().op == Op::kConnect) calls.pop_back();
  } else if (name.starts_with("failed: ")) {
    if (!has_range && mark.sequence) calls.push_back(mark);
    for (auto call = calls.rbegin(); call != calls.rend() && is_marked(*call); ++call)
      call->outcome = Outcome::kFailed;
  } else if (has_range && (name == "send" || name == "recv")) {
    mark.op = model::op_named(name);
    mark.outcome = calls.back().outcome;
    mark.time = calls.back().time;
    if (calls.back().op == Op::kSendRecv) calls.pop_back();
    calls.push_back(std::move(mark));
  }
}

void read_weft_event(RecordedThread& thread, EventId event, const Fields& args) {
  const RankView& view = *thread.view;
  const analysis::Role& role = view.role_of(event);
  const bool is_subgroup = args.text("op") == kSubgroupName;
  RecordedCall call = call_in_range(view, event, args,
                                    is_subgroup ? Op::kSendRecv : model::op_named(args.text("op")));
  if (!call.communicator.empty()) note_membership(thread, args, call.time.start_ns);
  if (!role.is_slice) return read_weft_mark(thread, view.label_of(event).name, std::move(call));
  if (args.text("op") != view.label_of(event).name) return;  // A piece of a fused op.
  const bool is_set_up = is_subgroup || call.op == Op::kSplit || call.op == Op::kAllocate;
  if (call.op == Op::kConnect) {
    if (call.outcome == Outcome::kFinished) call.outcome = Outcome::kFailed;  // Until "connected".
  } else if (!call.sequence) {
    return;  // The program's own range.
  } else if (call.outcome == Outcome::kFinished && role.category == analysis::Category::kWeftCall &&
             !is_set_up && (!model::traits(call.op).is_fused || view.on_device())) {
    call.outcome = Outcome::kQueued;
  }
  thread.calls.push_back(std::move(call));
}

void read_nccl_event(RecordedThread& thread, EventId event, const Fields& args) {
  const RankView& view = *thread.view;
  const analysis::Role& role = view.role_of(event);
  const std::string_view name = view.label_of(event).name;
  RecordedCall call = call_in_range(view, event, args, model::op_named(args.text("op")));
  call.is_nccls = true;
  note_membership(thread, args, call.time.start_ns);
  if (role.is(Tag::kNcclGroupStart)) {
    if (thread.group_depth++ == 0) thread.first_in_group = thread.calls.size();
  } else if (role.is(Tag::kNcclGroupEnd)) {
    if (thread.group_depth == 0 || --thread.group_depth > 0) return;
    for (std::size_t i = thread.first_in_group; i < thread.calls.size(); ++i) {
      thread.calls[i].time = call.time;
      if (call.outcome == Outcome::kOpen) thread.calls[i].outcome = Outcome::kOpen;
    }
  } else if (name.starts_with("ncclCommInitRank") || name == "ncclCommSplit") {
    if (call.outcome == Outcome::kOpen)
      thread.calls.push_back(
          {.op = Op::kConnect, .outcome = call.outcome, .time = call.time, .is_nccls = true});
  } else if (call.op != Op::kUnknown) {
    if (call.outcome == Outcome::kFinished) call.outcome = Outcome::kQueued;
    thread.calls.push_back(std::move(call));
  }
}

bool is_within_weft_call(const RecordedThread& thread, std::int64_t time_ns) {
  return !thread.calls.empty() && !thread.calls.back().is_nccls &&
         time_ns <= thread.calls.back().time.end_ns;
}

void read_threads(const RankView& view, std::vector<RecordedThread>& threads) {
  const std::vector<EventId> events = view.events_where([&](EventId event) {
    const analysis::Role& role = view.role_of(event);
    if (role.is_wefts())
      return !role.is_slice || role.is(Tag::kNamedAsOp) ||
             view.label_of(event).name == kSubgroupName;
    return role.is(Tag::kNccl) && !role.device;
  });
  std::map<model::TrackId, RecordedThread> found;
  model::ArgsReader args(view.events.args);
  for (const EventId event : events) {  // A spool has each thread's events in their order.
    const model::TrackId track = view.events.track[event];
    RecordedThread& thread = found.try_emplace(track, RecordedThread{&view, track}).first->second;
    if (view.role_of(event).is_wefts()) {
      read_weft_event(thread, event, Fields(args.at(event)));
    } else if (!is_within_weft_call(thread, view.events.start_ns[event])) {
      read_nccl_event(thread, event, Fields(args.at(event)));
    }
  }
  for (auto& [track, thread] : found) {
    // Calls in a group that never ended were not launched.
    if (thread.group_depth > 0)
      thread.calls.resize(std::min(thread.first_in_group, thread.calls.size()));
    threads.push_back(std::move(thread));
  }
}

/// Finds the ranks of threads whose processes have no number.
class RankNumbers {
 public:
  explicit RankNumbers(const std::vector<RecordedThread>& threads) {
    for (const RecordedThread& thread : threads) {
      for (const Membership& one : thread.memberships) {
        if (world_ == nullptr ||
            std::pair(one.size, -one.time_ns) > std::pair(world_->size, -world_->time_ns))
          world_ = &one;
      }
    }
    for (const RecordedThread& thread : threads) {
      if (const auto place = place_in_world(thread))
        by_process_[{thread.view, thread.process()}].push_back(*place);
    }
  }

  std::optional<int> of(const RecordedThread& thread) const {
    if (thread.view->rank.number) return thread.view->rank.number;
    if (const auto place = place_in_world(thread)) return place;
    const auto places = by_process_.find({thread.view, thread.process()});
    if (places == by_process_.end()) return std::nullopt;
    const auto [least, most] = std::ranges::minmax(places->second);
    return least == most ? std::optional(least) : std::nullopt;
  }

 private:
  std::optional<int> place_in_world(const RecordedThread& thread) const {
    for (const Membership& one : thread.memberships) {
      if (one.communicator == world_->communicator) return static_cast<int>(one.place);
    }
    return std::nullopt;
  }

  const Membership* world_ = nullptr;
  std::map<std::pair<const RankView*, std::string>, std::vector<int>> by_process_;
};

/// A recorded kernel has ended. It belongs to the last calls that began before its launch.
void finish_launched_calls(const RankView& view, RecordedRank& rank) {
  if (!view.on_device()) return;
  std::vector<RecordedCall>& calls = rank.calls;
  for (const EventId kernel : view.events_of(analysis::Work::kCommunication)) {
    const EventId launch = view.launch_of(kernel);
    if (launch == analysis::kNoEvent) continue;
    rank.has_kernels = true;
    const auto start_of = [](const RecordedCall& call) { return call.time.start_ns; };
    const auto after = std::ranges::upper_bound(calls, view.events.start_ns[launch], {}, start_of);
    if (after == calls.begin()) continue;
    const auto first = std::ranges::lower_bound(calls, start_of(*(after - 1)), {}, start_of);
    for (RecordedCall& call : std::span(first, after)) {
      if (call.outcome == Outcome::kQueued) call.outcome = Outcome::kFinished;
    }
  }
}

}  // namespace

RecordedJob read_recorded_job(const analysis::RankViews& views) {
  std::vector<RecordedThread> threads;
  for (const RankView& view : views) read_threads(view, threads);
  const RankNumbers numbers(threads);
  RecordedJob job;
  for (RecordedThread& thread : threads) {
    const std::optional<int> number = numbers.of(thread);
    if (!number || *number < 0 || *number >= kMostRanks) continue;
    RecordedRank& rank = job.ranks[*number];
    std::ranges::move(thread.calls, std::back_inserter(rank.calls));
    const auto end = model::process_end(thread.view->rank, thread.process());
    if (end && (!rank.end || end->ns > rank.end->ns)) rank.end = end;
    rank.stop_ns = model::stop_signal_ns(thread.view->rank);
    for (const Membership& one : thread.memberships) {
      RecordedCommunicator& communicator =
          job.communicators
              .try_emplace(one.communicator, RecordedCommunicator{.first_ns = one.time_ns})
              .first->second;
      communicator.size = one.size;
      communicator.ranks[one.place] = *number;
      communicator.first_ns = std::min(communicator.first_ns, one.time_ns);
      job.world_size = std::max(job.world_size, one.size);
    }
  }
  for (auto& [number, rank] : job.ranks)
    std::ranges::stable_sort(rank.calls, {}, [](const auto& call) { return call.time.start_ns; });
  for (const RankView& view : views) {
    if (!view.rank.number || *view.rank.number < 0 || *view.rank.number >= kMostRanks) continue;
    finish_launched_calls(view, job.ranks[*view.rank.number]);
    const auto stated =
        analysis::parse_count(model::rank_attribute(view.rank, model::attribute::kWorldSize));
    job.world_size =
        std::max(job.world_size, std::min<std::int64_t>(stated.value_or(0), kMostRanks));
  }
  return job;
}

}  // namespace weft::hang
