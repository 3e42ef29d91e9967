// A call is one rank's part in a collective: one or more communication events. Each fact about it
// comes from the first source that has it: weft's NVTX payload, a c10d operator,
// record_param_comms, an nccl:* or gloo:* range, NCCL's NVTX ranges, a fused_* or symm_mem
// operator, an XLA op, and last the kernel's name. All pieces of a fused op are one call, and so
// are those of one NCCL group.

#include <algorithm>
#include <deque>
#include <set>

#include "profiler/analysis/collectives/calls/facts.h"
#include "profiler/analysis/ranks/launches.h"
#include "profiler/analysis/sorting.h"
#include "profiler/system/threads.h"
#include "storage/model/nccl_launches.h"

namespace weft::analysis {
namespace {

/// For each of `communication`, the host event that asked for it, or kNoEvent.
std::vector<EventId> find_issuing_events(const RankView& view, const HostFacts& host,
                                         const std::vector<EventId>& communication) {
  std::vector<EventId> issuing;
  std::vector<EventId> nccl;
  for (const EventId event : communication) {
    const auto queued = host.operators.find(event);
    issuing.push_back(queued != host.operators.end() ? queued->second
                      : view.on_device()             ? view.launch_of(event)
                                                     : event);
    if (view.on_device() && view.role_of(event).is(Tag::kNccl) && issuing.back() != kNoEvent)
      nccl.push_back(issuing.back());
  }
  const auto callers =
      model::find_nccl_callers(view.rank.tracks, view.events, view.run.labels, std::move(nccl));
  for (EventId& event : issuing) {
    if (callers.contains(event)) event = callers.at(event);
  }
  return issuing;
}

/// Sorts a rank's communication events into calls, each with all that is said about it.
class CallGatherer {
 public:
  CallGatherer(const RankView& view, const HostFacts& host, std::vector<EventId> launches)
      : view_(view), host_(host), nesting_(view, std::move(launches)), args_(view.events.args) {}

  void add(EventId event, EventId issued) {
    std::vector<EventId> sources;
    if (role(event).is(Tag::kHostCollective)) {
      sources = {event, issued};
    } else {
      for (EventId at = issued; at != kNoEvent; at = nesting_.parent(at)) {
        if (host_.facts.contains(at)) sources.push_back(at);
      }
    }
    // Among equals the outer knows more: it has the arguments of the user's call.
    std::ranges::reverse(sources);
    std::ranges::stable_sort(sources, {}, [&](EventId one) { return source(one); });

    PartialCall& call = sources.empty() ? call_of_lone(event) : call_named_by(sources[0]);
    if (call.events.empty()) describe(call, event, issued, sources);
    call.events.push_back(event);
  }

  FoundCalls finish() && {
    name_unlaunched_calls();
    std::vector<PartialCall*> order;
    for (PartialCall& call : calls_) {
      sort_outermost_first(view_.events, call.events);
      order.push_back(&call);
    }
    std::ranges::stable_sort(order, {}, [&](auto* one) { return start_ns(one->events[0]); });
    FoundCalls found;
    found.calls.reserve(order.size());
    found.hints.reserve(order.size());
    for (PartialCall* call : order) {
      found.groups.try_emplace(call->group_name, static_cast<const GroupText&>(*call));
      complete(*call, found.calls.emplace_back(), found.hints.emplace_back());
    }
    for (const CallPart& part : divide_busy_time(found.calls)) {
      found.calls[part.call].own_exposed_ns += view_.activity().exposed.covered_ns(part.time);
    }
    return found;
  }

 private:
  struct PartialCall : CallFacts {
    std::vector<EventId> events;
    EventId launch = kNoEvent;
  };

  const Role& role(EventId event) const { return view_.role_of(event); }
  FactSource source(EventId event) const { return source_of(role(event)); }
  std::int64_t start_ns(EventId event) const { return view_.events.start_ns[event]; }

  PartialCall& call_named_by(EventId range) {
    const CallFacts& facts = host_.facts.at(range);
    // The pieces of a fused op run on several threads, and share only their payload.
    PartialCall*& call = source(range) == FactSource::kWeft
                             ? by_payload_[{*facts.sequence, traits(facts.op).is_message,
                                            facts.position, facts.group_name}]
                             : by_range_[range];
    if (call == nullptr) call = &calls_.emplace_back();
    return *call;
  }

  /// XLA splits an asynchronous collective in two ops, and only the second has its shape.
  PartialCall& call_of_lone(EventId event) {
    std::deque<PartialCall*>& started = started_[role(event).op];
    if (role(event).is(Tag::kAsyncDone) && !started.empty()) {
      PartialCall& call = *started.front();
      started.pop_front();
      call.fill_from(read_device_facts(role(event), args_.at(event)));
      return call;
    }
    PartialCall& call = calls_.emplace_back();
    if (role(event).is(Tag::kAsyncStart)) started.push_back(&call);
    return call;
  }

  void describe(PartialCall& call, EventId event, EventId issued,
                const std::vector<EventId>& sources) {
    call.launch = issued;
    if (!sources.empty() && source(sources[0]) == FactSource::kWeft) {
      const auto whole = host_.whole_calls.find(HostFacts::key_of(host_.facts.at(sources[0])));
      const bool is_piece = whole == host_.whole_calls.end();
      call.fill_from(host_.facts.at(is_piece ? sources[0] : whole->second));
      if (is_piece) {  // These would not be the call's.
        call.bytes.reset();
        call.peer.reset();
      } else if (!view_.on_device()) {
        call.launch = whole->second;
      }
      return;
    }
    for (const EventId one : sources) call.fill_from(host_.facts.at(one));
    if (view_.on_device() && call.group_name.empty() && !call.in_elems) {
      CallFacts own = read_device_facts(role(event), args_.at(event));
      if (!sources.empty()) own.bytes.reset();  // One copy of several.
      call.fill_from(own);
    }
    if (call.op != Op::kUnknown) return;
    call.op = role(event).op;
    call.is_vague = call.op == Op::kUnknown || call.op == Op::kSendRecv;
  }

  /// A SendRecv kernel queued before the capture is an all-to-all if the rest of its stream's are.
  void name_unlaunched_calls() {
    std::map<std::pair<model::TrackId, model::LabelId>, std::set<Op>> ops;
    const auto ops_like = [&](const PartialCall& call) -> std::set<Op>& {
      return ops[{view_.events.track[call.events[0]], view_.events.label[call.events[0]]}];
    };
    for (const PartialCall& call : calls_) {
      if (!call.is_vague) ops_like(call).insert(call.op);
    }
    for (PartialCall& call : calls_) {
      if (!call.is_vague || call.launch != kNoEvent) continue;
      const std::set<Op>& seen = ops_like(call);
      if (seen.size() == 1 && op_family(*seen.begin()) == Op::kAllToAll) call.op = *seen.begin();
    }
  }

  /// The innermost range of the program's own, or else the library's outermost.
  EventId issuer_of(EventId launch, Op op) const {
    EventId library = kNoEvent;
    for (EventId at = launch; at != kNoEvent; at = nesting_.parent(at)) {
      const bool is_own_range = source(at) == FactSource::kWeft && !host_.facts.contains(at);
      if (at != launch && (source(at) == FactSource::kNone || is_own_range)) return at;
      const bool is_the_call = role(at).is(Tag::kNamedAsOp) && role(at).op == op;
      if (source(at) < FactSource::kPlumbing && !is_the_call) library = at;
    }
    return library;
  }

  void complete(PartialCall& partial, Call& call, CallHints& hints) const {
    call = {std::move(static_cast<CallArguments&>(partial)), kNoIndex, std::move(partial.events)};
    call.launch = partial.launch;
    hints = std::move(static_cast<CallHints&>(partial));
    const EventId first = call.events[0];
    hints.track = view_.events.track[first];
    hints.is_gloo = role(first).is(Tag::kHostCollective);
    // gloo's workers can start two calls out of turn.
    hints.issued_ns = start_ns(hints.is_gloo ? call.launch : first);
    if (const EventId issuer = issuer_of(call.launch, call.op); issuer != kNoEvent) {
      call.issuer = view_.label_of(issuer).name;
      call.is_gradient_bucket = call.op == Op::kAllReduce && role(issuer).is(Tag::kGradientHook);
    }
    call.time = view_.time_of(first);
    call.label = view_.events.label[first];
    if (call.events.size() > 1) {
      for (const EventId event : call.events) call.parts.push_back(view_.time_of(event));
    }
    if (role(first).is(Tag::kPostedMessage) && call.launch != kNoEvent)
      call.posted_ns = std::min(start_ns(call.launch), call.time.start_ns);
    const IntervalSet busy = busy_time(call);
    for (const Interval& part : busy.intervals()) {
      call.time.end_ns = std::max(call.time.end_ns, part.end_ns);
      call.busy_ns += part.length_ns();
      call.exposed_ns += view_.activity().exposed.covered_ns(part);
    }
  }

  const RankView& view_;
  const HostFacts& host_;
  Nesting nesting_;
  model::ArgsReader args_;
  std::deque<PartialCall> calls_;
  std::map<EventId, PartialCall*> by_range_;
  std::map<std::tuple<std::int64_t, bool, std::optional<int>, std::string_view>, PartialCall*>
      by_payload_;
  std::map<Op, std::deque<PartialCall*>> started_;
};

/// Gives weft's own all-to-alls the uneven splits that the library marked, one mark for each peer.
void add_marked_splits(const RankView& view, FoundCalls& found) {
  std::map<std::pair<std::string_view, std::optional<std::int64_t>>, Call*> calls;
  for (std::size_t i = 0; i < found.calls.size(); ++i) {
    Call& call = found.calls[i];
    if (op_family(call.op) != Op::kAllToAll || call.in_elems || !call.sequence) continue;
    calls[{found.hints[i].group_name, call.sequence}] = &call;
  }
  if (calls.empty()) return;
  model::ArgsReader reader(view.events.args);
  for (EventId event = 0; event < view.events.size(); ++event) {
    const bool is_input = view.role_of(event).is(Tag::kInSplit);
    if (!is_input && !view.role_of(event).is(Tag::kOutSplit)) continue;
    const Fields args(reader.at(event));
    const auto marked = calls.find({args.text("communicator"), args.count("sequence")});
    const auto type = model::element_type(args.text("dtype"));
    if (marked == calls.end() || !type) continue;
    Call& call = *marked->second;
    const std::int64_t elements = args.count("bytes").value_or(0) / type->bytes;
    (is_input ? call.in_split_elems : call.out_split_elems).push_back(elements);
    std::optional<std::int64_t>& total = is_input ? call.in_elems : call.out_elems;
    total = count_sum(total.value_or(0), elements);
  }
}

std::int64_t first_event_ns(const RankView& view) {
  std::int64_t first_ns = kAllTime.end_ns;
  for (EventId event = 0; event < view.events.size(); ++event) {
    if (view.events.start_ns[event] < first_ns &&
        view.role_of(event).category != Category::kCapture && view.is_chosen(event))
      first_ns = view.events.start_ns[event];
  }
  return first_ns;
}

}  // namespace

std::vector<FoundCalls> find_calls(const Ranks& ranks, const Steps& steps) {
  std::vector<FoundCalls> found(ranks.size());
  system::for_each_index(ranks.size(), [&](std::size_t i) {
    if (!ranks[i].communicates) return;
    const auto loaded = ranks.load(i);
    const RankView& view = *loaded;
    const std::vector<EventId> events = view.events_of(Work::kCommunication);
    const HostFacts host = read_host_facts(view);
    const std::vector<EventId> issuing = find_issuing_events(view, host, events);
    std::vector<EventId> launches = issuing;
    for (const auto& whole : host.whole_calls) launches.push_back(whole.second);
    CallGatherer gatherer(view, host, std::move(launches));
    for (std::size_t at = 0; at < events.size(); ++at) gatherer.add(events[at], issuing[at]);
    found[i] = std::move(gatherer).finish();
    add_marked_splits(view, found[i]);
    StepOwners owners(view, steps.ranks[i]);
    for (Call& call : found[i].calls) call.step = owners.of(call.events[0]);
    found[i].first_event_ns = first_event_ns(view);
  });
  return found;
}

IntervalSet busy_time(const Call& call) {
  const std::span times = call.event_times();
  return IntervalSet(std::vector<Interval>(times.begin(), times.end()));
}

std::vector<CallPart> divide_busy_time(const std::vector<Call>& calls) {
  std::vector<CallPart> parts;
  for (std::uint32_t call = 0; call < calls.size(); ++call) {
    for (const Interval time : calls[call].event_times()) parts.push_back({call, time});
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
