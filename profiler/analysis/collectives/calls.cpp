#include "profiler/analysis/collectives/calls.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <tuple>

#include "profiler/analysis/collectives/fields.h"
#include "profiler/analysis/collectives/ops.h"
#include "profiler/analysis/collectives/testimony.h"
#include "profiler/analysis/families.h"
#include "profiler/analysis/merge_runs.h"
#include "storage/model/nccl_launches.h"

namespace weft::analysis {
namespace {

using model::EventId;

/// Sorts a rank's communication events into calls, each with all that is said about it.
class CallGatherer {
 public:
  CallGatherer(const RankView& view, const std::vector<LabelClue>& label_clues,
               const std::vector<EventId>& communication)
      : view_(view),
        events_(view.rank.events),
        labels_(view.labels),
        label_clues_(label_clues),
        testimony_(view.rank, view.labels, label_clues, view.work),
        nccl_callers_(
            model::find_nccl_callers(view.rank, view.labels, nccl_launches(communication))),
        nesting_(view.rank, view.labels, possible_launches(communication)),
        args_(view.rank.events.args) {}

  void add(EventId event) {
    const EventId issued = issuing_event(event);
    std::vector<EventId> witnesses;
    for (EventId at = issued; at != kNoEvent && !is_gloo(event); at = nesting_.parent(at)) {
      if (testimony_.says_something(at)) witnesses.push_back(at);
    }
    if (is_gloo(event)) {
      witnesses = {event};
      if (issued != event) witnesses.push_back(issued);
    }
    // Among equals the outer knows more: it has the arguments of the user's call.
    std::reverse(witnesses.begin(), witnesses.end());
    std::stable_sort(witnesses.begin(), witnesses.end(),
                     [&](EventId a, EventId b) { return witness(a) < witness(b); });

    Draft& draft = draft_for(event, witnesses);
    if (draft.events.empty()) describe(draft, event, issued, witnesses);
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
      found.calls[part.call].own_exposed_ns += view_.activity.exposed.covered_ns(part.time);
    }
    return found;
  }

 private:
  struct Draft {
    Clue clue;
    std::vector<EventId> events;
    EventId launch = kNoEvent;
    bool is_vague = false;
  };
  using WeftKey = std::tuple<std::int64_t, bool, std::optional<int>, std::string_view>;

  const model::Label& label(EventId event) const { return labels_[events_.label[event]]; }
  Witness witness(EventId event) const { return label_clues_[events_.label[event]].witness; }
  bool on_device() const { return view_.work.basis == Basis::kDevice; }
  bool is_gloo(EventId event) const { return is_host_collective(label(event).name); }

  EventId issuing_event(EventId event) const {
    if (is_gloo(event)) return testimony_.operator_of(event);
    if (!on_device()) return event;
    const auto caller = nccl_callers_.find(view_.launch_of(event));
    return caller != nccl_callers_.end() ? caller->second : view_.launch_of(event);
  }

  std::vector<EventId> nccl_launches(const std::vector<EventId>& communication) const {
    std::vector<EventId> launches;
    for (const EventId event : communication) {
      if (!on_device() || !label(event).name.starts_with("nccl")) continue;
      if (view_.launch_of(event) != kNoEvent) launches.push_back(view_.launch_of(event));
    }
    return launches;
  }

  std::vector<EventId> possible_launches(const std::vector<EventId>& communication) const {
    std::vector<EventId> launches = on_device() ? std::vector<EventId>() : testimony_.whole_calls();
    for (const EventId event : communication) launches.push_back(issuing_event(event));
    return launches;
  }

  template <typename Key>
  Draft& draft_at(std::map<Key, Draft*>& drafts, const Key& key) {
    Draft*& draft = drafts[key];
    if (draft == nullptr) draft = &drafts_.emplace_back();
    return *draft;
  }

  Draft& draft_for(EventId event, const std::vector<EventId>& witnesses) {
    if (witnesses.empty()) return draft_for_lone(event);
    if (witness(witnesses[0]) != Witness::kWeft) return draft_at(by_range_, witnesses[0]);
    // The pieces of a fused op run on several threads, and share only their payload.
    const Clue& clue = testimony_.clue(witnesses[0]);
    return draft_at(by_payload_,
                    WeftKey{*clue.sequence, is_message_op(clue.op), clue.position, clue.group});
  }

  /// XLA splits an asynchronous collective in two ops, and only the second has its shape.
  Draft& draft_for_lone(EventId event) {
    const std::string& category = label(event).category;
    const std::string_view op = label_clues_[events_.label[event]].op;
    if (category.ends_with("-done") && !started_[op].empty()) {
      Draft& draft = *started_[op].front();
      started_[op].pop_front();
      draft.clue.fill_from(read_device_clue(label(event), args_.at(event)));
      return draft;
    }
    Draft& draft = drafts_.emplace_back();
    if (category.ends_with("-start")) started_[op].push_back(&draft);
    return draft;
  }

  void describe(Draft& draft, EventId event, EventId issued,
                const std::vector<EventId>& witnesses) {
    draft.launch = issued;
    if (!witnesses.empty() && witness(witnesses[0]) == Witness::kWeft) {
      const EventId whole = testimony_.whole_call(witnesses[0]);
      draft.clue = testimony_.clue(whole == kNoEvent ? witnesses[0] : whole);
      if (whole == kNoEvent) {  // These would be a piece's.
        draft.clue.bytes.reset();
        draft.clue.peer.reset();
      } else if (!on_device()) {
        draft.launch = whole;
      }
      return;
    }
    for (const EventId one : witnesses) draft.clue.fill_from(testimony_.clue(one));
    if (on_device() && draft.clue.group.empty() && !draft.clue.in_elems) {
      Clue own = read_device_clue(label(event), args_.at(event));
      if (!witnesses.empty()) own.bytes.reset();  // One copy of several.
      draft.clue.fill_from(own);
    }
    if (!draft.clue.op.empty()) return;
    const std::string_view op = label_clues_[events_.label[event]].op;
    draft.clue.op = op.empty() ? kUnknownOp : op;
    draft.is_vague = op.empty() || op == "sendrecv";
  }

  /// A SendRecv kernel queued before the capture is an all-to-all if the rest of its stream's are.
  void name_unlaunched_calls() {
    const auto kernel_of = [&](const Draft& draft) {
      return std::pair(events_.track[draft.events[0]], events_.label[draft.events[0]]);
    };
    std::map<std::pair<model::TrackId, model::LabelId>, std::set<std::string>> ops;
    for (const Draft& draft : drafts_) {
      if (!draft.is_vague) ops[kernel_of(draft)].insert(draft.clue.op);
    }
    for (Draft& draft : drafts_) {
      if (!draft.is_vague || draft.launch != kNoEvent) continue;
      const std::set<std::string>& seen = ops[kernel_of(draft)];
      if (seen.size() == 1 && op_family(*seen.begin()) == "all_to_all")
        draft.clue.op = *seen.begin();
    }
  }

  /// The innermost range of the program's own, or else the library's outermost.
  std::string issuer_of(EventId launch, std::string_view op) const {
    std::string_view library;
    for (EventId at = launch; at != kNoEvent; at = nesting_.parent(at)) {
      const bool is_own_range = witness(at) == Witness::kWeft && !testimony_.says_something(at);
      if (at != launch && (witness(at) == Witness::kNone || is_own_range)) return label(at).name;
      if (witness(at) < Witness::kPlumbing && label(at).name != op) library = label(at).name;
    }
    return std::string(library);
  }

  CallHints take_hints(Draft& draft) const {
    const EventId first = draft.events[0];
    Clue& clue = draft.clue;
    // gloo's workers can start two calls out of turn.
    return {.group = std::move(clue.group),
            .group_description = std::move(clue.group_description),
            .group_ranks = std::move(clue.group_ranks),
            .group_size = clue.group_size,
            .position = clue.position,
            .bytes_per_rank = clue.bytes_per_rank,
            .track = events_.track[first],
            .issued_ns = events_.start_ns[is_gloo(first) ? draft.launch : first],
            .is_gloo = is_gloo(first),
            .is_vague = draft.is_vague};
  }

  Call take_call(Draft& draft) const {
    Clue& clue = draft.clue;
    Call call{.op = std::move(clue.op),
              .dtype = std::move(clue.dtype),
              .bytes = clue.bytes,
              .in_elems = clue.in_elems,
              .out_elems = clue.out_elems,
              .in_split_elems = std::move(clue.in_splits),
              .out_split_elems = std::move(clue.out_splits),
              .sequence = clue.sequence,
              .peer = clue.peer,
              .events = std::move(draft.events),
              .launch = draft.launch};
    call.issuer = issuer_of(call.launch, call.op);
    call.time = interval_of(events_, call.events[0]);
    const IntervalSet busy = busy_time(events_, call);
    for (const Interval& part : busy.intervals()) {
      call.time.end_ns = std::max(call.time.end_ns, part.end_ns);
      call.busy_ns += part.length_ns();
      call.exposed_ns += view_.activity.exposed.covered_ns(part);
    }
    return call;
  }

  const RankView& view_;
  const model::Events& events_;
  const model::LabelTable& labels_;
  const std::vector<LabelClue>& label_clues_;
  Testimony testimony_;
  std::unordered_map<EventId, EventId> nccl_callers_;
  Nesting nesting_;
  model::ArgsReader args_;
  std::deque<Draft> drafts_;
  std::map<EventId, Draft*> by_range_;
  std::map<WeftKey, Draft*> by_payload_;
  std::map<std::string_view, std::deque<Draft*>> started_;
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
  const std::string_view family = op_family(call.op);
  if (family == "recv") {
    call.out_elems = std::max(call.in_elems, call.out_elems);
    call.in_elems = 0;
  } else if (family == "send") {
    call.out_elems = 0;
  } else if (call.out_elems || !call.in_elems) {
    return;
  } else if (family.starts_with("all_gather")) {
    call.out_elems = count_product(call.in_elems, group_size);
  } else if (family.ends_with("reduce_scatter")) {
    if (group_size > 0) call.out_elems = *call.in_elems / *group_size;
  } else if (has_common_size(family) && family != kUnknownOp) {
    call.out_elems = call.in_elems;
  }
}

}  // namespace

FoundCalls find_calls(const RankView& view, const std::vector<LabelClue>& label_clues) {
  const auto& kinds = view.work.events;
  std::vector<EventId> communication;
  for (EventId event = 0; event < kinds.size(); ++event) {
    if (kinds[event] == Work::kCommunication) communication.push_back(event);
  }
  if (communication.empty()) return {};
  CallGatherer gatherer(view, label_clues, communication);
  for (const EventId event : communication) gatherer.add(event);
  return std::move(gatherer).finish();
}

void settle_sizes(Call& call, const CallHints& hints, std::optional<int> group_size) {
  if (call.op == "barrier") {  // Whatever it sends is a dummy.
    call.dtype.clear();
    call.bytes = call.in_elems = call.out_elems = 0;
    return;
  }
  if (call.in_elems || call.out_elems) settle_elements(call, group_size);
  settle_splits(call.in_split_elems, call.in_elems);
  settle_splits(call.out_split_elems, call.out_elems);
  const auto type = element_type(call.dtype);
  if (type && (call.out_elems || (call.in_elems && !call.op.starts_with("all_gather")))) {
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
