#include "profiler/analysis/collectives/calls.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <tuple>

#include "profiler/analysis/args.h"
#include "profiler/analysis/collectives/host_facts.h"
#include "profiler/analysis/sorting.h"
#include "profiler/system/threads.h"
#include "storage/model/nccl_launches.h"
#include "storage/model/ops.h"

namespace weft::analysis {
namespace {

/// Sorts a rank's communication events into calls, each with all that is said about it.
class CallGatherer {
 public:
  CallGatherer(const RankView& view, const std::vector<EventId>& communication)
      : view_(view),
        events_(view.events),
        host_(view),
        nccl_callers_(
            model::find_nccl_callers(view.rank, view.run.labels, nccl_launches(communication))),
        nesting_(view, possible_launches(communication)),
        args_(view.events.args) {}

  void add(EventId event) {
    const EventId issued = issuing_event(event);
    std::vector<EventId> sources;
    for (EventId at = issued; at != kNoEvent && !is_gloo(event); at = nesting_.parent(at)) {
      if (host_.says_something(at)) sources.push_back(at);
    }
    if (is_gloo(event)) {
      sources = {event};
      if (issued != event) sources.push_back(issued);
    }
    // Among equals the outer knows more: it has the arguments of the user's call.
    std::reverse(sources.begin(), sources.end());
    std::stable_sort(sources.begin(), sources.end(),
                     [&](EventId a, EventId b) { return source(a) < source(b); });

    Draft& draft = draft_for(event, sources);
    if (draft.events.empty()) describe(draft, event, issued, sources);
    draft.events.push_back(event);
  }

  FoundCalls finish() && {
    name_unlaunched_calls();
    for (Draft& draft : drafts_) sort_outermost_first(events_, draft.events);
    std::vector<Draft*> order;
    for (Draft& draft : drafts_) order.push_back(&draft);
    std::stable_sort(order.begin(), order.end(), [&](const Draft* a, const Draft* b) {
      return events_.start_ns[a->events[0]] < events_.start_ns[b->events[0]];
    });
    FoundCalls found;
    found.calls.reserve(order.size());
    found.hints.reserve(order.size());
    for (Draft* draft : order) {
      found.hints.push_back(take_hints(*draft));
      found.calls.push_back(take_call(*draft));
    }
    for (const CallPart& part : divide_busy_time(events_, found.calls)) {
      found.calls[part.call].own_exposed_ns += view_.activity().exposed.covered_ns(part.time);
    }
    return found;
  }

 private:
  struct Draft {
    CallFacts facts;
    std::vector<EventId> events;
    EventId launch = kNoEvent;
    bool is_vague = false;
  };
  using WeftKey = std::tuple<std::int64_t, bool, std::optional<int>, std::string_view>;

  const Role& role(EventId event) const { return view_.role_of(event); }
  FactSource source(EventId event) const { return source_of(role(event)); }
  bool on_device() const { return view_.on_device(); }
  bool is_gloo(EventId event) const { return role(event).is(Tag::kHostCollective); }

  EventId issuing_event(EventId event) const {
    if (is_gloo(event)) return host_.operator_of(event);
    if (!on_device()) return event;
    const auto caller = nccl_callers_.find(view_.launch_of(event));
    return caller != nccl_callers_.end() ? caller->second : view_.launch_of(event);
  }

  std::vector<EventId> nccl_launches(const std::vector<EventId>& communication) const {
    std::vector<EventId> launches;
    for (const EventId event : communication) {
      if (!on_device() || !role(event).is(Tag::kNccl)) continue;
      if (view_.launch_of(event) != kNoEvent) launches.push_back(view_.launch_of(event));
    }
    return launches;
  }

  std::vector<EventId> possible_launches(const std::vector<EventId>& communication) const {
    std::vector<EventId> launches = on_device() ? std::vector<EventId>() : host_.whole_calls();
    for (const EventId event : communication) launches.push_back(issuing_event(event));
    return launches;
  }

  template <typename Key>
  Draft& draft_at(std::map<Key, Draft*>& drafts, const Key& key) {
    Draft*& draft = drafts[key];
    if (draft == nullptr) draft = &drafts_.emplace_back();
    return *draft;
  }

  Draft& draft_for(EventId event, const std::vector<EventId>& sources) {
    if (sources.empty()) return draft_for_lone(event);
    if (source(sources[0]) != FactSource::kWeft) return draft_at(by_range_, sources[0]);
    // The pieces of a fused op run on several threads, and share only their payload.
    const CallFacts& facts = host_.facts_of(sources[0]);
    return draft_at(by_payload_, WeftKey{*facts.sequence, traits(facts.op).is_message,
                                         facts.position, facts.group});
  }

  /// XLA splits an asynchronous collective in two ops, and only the second has its shape.
  Draft& draft_for_lone(EventId event) {
    const Op op = role(event).op;
    if (role(event).is(Tag::kAsyncDone) && !started_[op].empty()) {
      Draft& draft = *started_[op].front();
      started_[op].pop_front();
      draft.facts.fill_from(read_device_facts(role(event), args_.at(event)));
      return draft;
    }
    Draft& draft = drafts_.emplace_back();
    if (role(event).is(Tag::kAsyncStart)) started_[op].push_back(&draft);
    return draft;
  }

  void describe(Draft& draft, EventId event, EventId issued, const std::vector<EventId>& sources) {
    draft.launch = issued;
    if (!sources.empty() && source(sources[0]) == FactSource::kWeft) {
      const EventId whole = host_.whole_call(sources[0]);
      draft.facts = host_.facts_of(whole == kNoEvent ? sources[0] : whole);
      if (whole == kNoEvent) {  // These would be a piece's.
        draft.facts.bytes.reset();
        draft.facts.peer.reset();
      } else if (!on_device()) {
        draft.launch = whole;
      }
      return;
    }
    for (const EventId one : sources) draft.facts.fill_from(host_.facts_of(one));
    if (on_device() && draft.facts.group.empty() && !draft.facts.in_elems) {
      CallFacts own = read_device_facts(role(event), args_.at(event));
      if (!sources.empty()) own.bytes.reset();  // One copy of several.
      draft.facts.fill_from(own);
    }
    if (draft.facts.op != Op::kUnknown) return;
    const Op op = role(event).op;
    draft.facts.op = op;
    draft.is_vague = op == Op::kUnknown || op == Op::kSendRecv;
  }

  /// A SendRecv kernel queued before the capture is an all-to-all if the rest of its stream's are.
  void name_unlaunched_calls() {
    const auto kernel_of = [&](const Draft& draft) {
      return std::pair(events_.track[draft.events[0]], events_.label[draft.events[0]]);
    };
    std::map<std::pair<model::TrackId, model::LabelId>, std::set<Op>> ops;
    for (const Draft& draft : drafts_) {
      if (!draft.is_vague) ops[kernel_of(draft)].insert(draft.facts.op);
    }
    for (Draft& draft : drafts_) {
      if (!draft.is_vague || draft.launch != kNoEvent) continue;
      const std::set<Op>& seen = ops[kernel_of(draft)];
      if (seen.size() == 1 && op_family(*seen.begin()) == Op::kAllToAll)
        draft.facts.op = *seen.begin();
    }
  }

  /// The innermost range of the program's own, or else the library's outermost.
  EventId issuer_of(EventId launch, Op op) const {
    EventId library = kNoEvent;
    for (EventId at = launch; at != kNoEvent; at = nesting_.parent(at)) {
      const bool is_own_range = source(at) == FactSource::kWeft && !host_.says_something(at);
      if (at != launch && (source(at) == FactSource::kNone || is_own_range)) return at;
      const bool is_the_call = role(at).is(Tag::kNamedAsOp) && role(at).op == op;
      if (source(at) < FactSource::kPlumbing && !is_the_call) library = at;
    }
    return library;
  }

  CallHints take_hints(Draft& draft) const {
    const EventId first = draft.events[0];
    CallFacts& facts = draft.facts;
    // gloo's workers can start two calls out of turn.
    return {.group = std::move(facts.group),
            .group_description = std::move(facts.group_description),
            .group_ranks = std::move(facts.group_ranks),
            .group_size = facts.group_size,
            .position = facts.position,
            .bytes_per_rank = facts.bytes_per_rank,
            .track = events_.track[first],
            .issued_ns = events_.start_ns[is_gloo(first) ? draft.launch : first],
            .is_gloo = is_gloo(first),
            .is_vague = draft.is_vague};
  }

  Call take_call(Draft& draft) const {
    CallFacts& facts = draft.facts;
    Call call{.op = facts.op,
              .dtype = std::move(facts.dtype),
              .bytes = facts.bytes,
              .in_elems = facts.in_elems,
              .out_elems = facts.out_elems,
              .in_split_elems = std::move(facts.in_splits),
              .out_split_elems = std::move(facts.out_splits),
              .sequence = facts.sequence,
              .peer = facts.peer,
              .events = std::move(draft.events),
              .launch = draft.launch};
    if (const EventId issuer = issuer_of(call.launch, call.op); issuer != kNoEvent) {
      call.issuer = view_.label_of(issuer).name;
      call.is_gradient_bucket = call.op == Op::kAllReduce && role(issuer).is(Tag::kGradientHook);
    }
    call.time = interval_of(events_, call.events[0]);
    const IntervalSet busy = busy_time(events_, call);
    for (const Interval& part : busy.intervals()) {
      call.time.end_ns = std::max(call.time.end_ns, part.end_ns);
      call.busy_ns += part.length_ns();
      call.exposed_ns += view_.activity().exposed.covered_ns(part);
    }
    return call;
  }

  const RankView& view_;
  const model::Events& events_;
  HostFacts host_;
  std::unordered_map<EventId, EventId> nccl_callers_;
  Nesting nesting_;
  model::ArgsReader args_;
  std::deque<Draft> drafts_;
  std::map<EventId, Draft*> by_range_;
  std::map<WeftKey, Draft*> by_payload_;
  std::map<Op, std::deque<Draft*>> started_;
};

/// Splits count rows. Even ones become none.
void settle_splits(std::vector<std::int64_t>& splits, std::optional<std::int64_t> elements) {
  std::optional<std::int64_t> rows = 0;
  for (const std::int64_t split : splits) rows = count_sum(rows, split);
  const bool even =
      std::equal(splits.begin() + (splits.empty() ? 0 : 1), splits.end(), splits.begin());
  if (even || !elements || !rows || *elements % *rows != 0) return splits.clear();
  for (std::int64_t& split : splits) split *= *elements / *rows;
}

void settle_elements(Call& call, std::optional<int> group_size) {
  const Op family = op_family(call.op);
  if (family == Op::kRecv) {
    call.out_elems = std::max(call.in_elems, call.out_elems);
    call.in_elems = 0;
  } else if (family == Op::kSend) {
    call.out_elems = 0;
  } else if (call.out_elems || !call.in_elems) {
    return;
  } else if (traits(family).gathers) {
    call.out_elems = count_product(call.in_elems, group_size);
  } else if (traits(family).scatters) {
    if (group_size > 0) call.out_elems = *call.in_elems / *group_size;
  } else if (!traits(family).sizes_differ && family != Op::kUnknown) {
    call.out_elems = call.in_elems;
  }
}

}  // namespace

std::vector<FoundCalls> find_calls(const RankViews& ranks) {
  std::vector<FoundCalls> found(ranks.size());
  system::for_each_index(ranks.size(), [&](std::size_t i) {
    const std::vector<EventId> communication = ranks[i].events_of(Work::kCommunication);
    if (communication.empty()) return;
    CallGatherer gatherer(ranks[i], communication);
    for (const EventId event : communication) gatherer.add(event);
    found[i] = std::move(gatherer).finish();
    add_marked_splits(ranks[i], found[i]);
  });
  return found;
}

void settle_sizes(Call& call, const CallHints& hints, std::optional<int> group_size) {
  if (call.op == Op::kBarrier) {  // Whatever it sends is a dummy.
    call.dtype.clear();
    call.bytes = call.in_elems = call.out_elems = 0;
    return;
  }
  if (call.in_elems || call.out_elems) settle_elements(call, group_size);
  settle_splits(call.in_split_elems, call.in_elems);
  settle_splits(call.out_split_elems, call.out_elems);
  const auto type = model::element_type(call.dtype);
  if (type && (call.out_elems || (call.in_elems && !traits(call.op).gathers))) {
    call.bytes = count_product(std::max(call.in_elems, call.out_elems), type->bytes);
  }
  if (!call.bytes) call.bytes = count_product(hints.bytes_per_rank, group_size);
}

IntervalSet busy_time(const model::Events& events, const Call& call) {
  std::vector<Interval> parts;
  parts.reserve(call.events.size());
  for (const EventId event : call.events) parts.push_back(interval_of(events, event));
  return IntervalSet(std::move(parts));
}

std::vector<CallPart> divide_busy_time(const model::Events& events,
                                       const std::vector<Call>& calls) {
  std::vector<CallPart> parts;
  for (std::uint32_t call = 0; call < calls.size(); ++call) {
    for (const EventId event : calls[call].events)
      parts.push_back({call, interval_of(events, event)});
  }
  sort_by_merging_runs(parts, [](const CallPart& a, const CallPart& b) {
    return a.time.start_ns < b.time.start_ns;
  });
  Interval free = kAllTime;
  for (CallPart& part : parts) {
    part.time = part.time.clipped_to(free);
    free.start_ns = part.time.end_ns;
  }
  return parts;
}

}  // namespace weft::analysis
