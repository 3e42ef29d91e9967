#include "profiler/analysis/collectives/host_facts.h"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "profiler/analysis/args.h"
#include "profiler/system/threads.h"
#include "storage/model/ops.h"

namespace weft::analysis {
namespace {

using EventFacts = std::vector<std::pair<EventId, CallFacts>>;

/// In event order. Unpacking args is the slowest part of a report, so a long rank is shared out.
std::vector<EventFacts> read_all_facts(const RankView& view) {
  constexpr std::size_t kEventsPerJob = 1 << 17;  // Enough to pay for a thread.
  std::vector<std::uint8_t> tells;
  for (const Role& role : view.roles) tells.push_back(source_of(role) < FactSource::kPlumbing);
  std::vector<EventFacts> parts(view.events.size() / kEventsPerJob + 1);
  system::for_each_index(parts.size(), [&](std::size_t job) {
    view.check_cancelled();
    model::ArgsReader args(view.events.args);
    const std::size_t end = std::min(view.events.size(), (job + 1) * kEventsPerJob);
    for (EventId event = job * kEventsPerJob; event < end; ++event) {
      if (tells[view.events.label[event]] == 0) continue;
      parts[job].emplace_back(event, read_facts(view, event, args.at(event)));
    }
  });
  return parts;
}

}  // namespace

HostFacts::HostFacts(const RankView& view) : view_(view) {
  std::vector<EventId> gloo;
  std::vector<EventId> nccl;
  std::vector<EventId> batched;
  bool has_gloo = false;
  for (EventFacts& part : read_all_facts(view)) {
    for (auto& [event, facts] : std::exchange(part, {})) {
      const Role& role = view.role_of(event);
      const FactSource source = source_of(role);
      if (source == FactSource::kWeft && !facts.sequence) continue;  // The program's own range.
      const bool is_whole_call = role.is(Tag::kNamedAsOp) && facts.op == role.op;
      facts_.emplace(event, std::move(facts));
      if (is_whole_call) whole_calls_.emplace(payload_key(event), event);
      if (source == FactSource::kNcclRange) nccl.push_back(event);
      if (role.is(Tag::kHostCollective) && view.work[event] != Work::kNone) has_gloo = true;
      if (source == FactSource::kOperator || role.is(Tag::kHostCollective)) gloo.push_back(event);
      if (source == FactSource::kParamComms || role.is(Tag::kBackendRange))
        batched.push_back(event);
    }
  }
  if (has_gloo) join_gloo_spans(std::move(gloo));
  size_batches(std::move(batched));
  share_nccl_membership(nccl);
  join_nccl_groups(std::move(nccl));
}

HostFacts::PayloadKey HostFacts::payload_key(EventId event) const {
  const CallFacts& said = facts_of(event);
  return {said.sequence.value_or(0), said.position, said.op, said.group};
}

EventId HostFacts::whole_call(EventId piece) const {
  const auto found = whole_calls_.find(payload_key(piece));
  return found == whole_calls_.end() ? kNoEvent : found->second;
}

std::vector<EventId> HostFacts::whole_calls() const {
  std::vector<EventId> ranges;
  ranges.reserve(whole_calls_.size());
  for (const auto& entry : whole_calls_) ranges.push_back(entry.second);
  return ranges;
}

EventId HostFacts::operator_of(EventId span) const {
  const auto found = operators_.find(span);
  return found == operators_.end() ? span : found->second;
}

// Workers take calls in turn, so a span is the oldest waiting operator of its op and size.
void HostFacts::join_gloo_spans(std::vector<EventId> ids) {
  using Kind = std::pair<Op, std::optional<std::int64_t>>;
  std::map<Kind, std::deque<EventId>> waiting;
  sort_outermost_first(view_.events, ids);
  for (const EventId event : ids) {
    const CallFacts& said = facts_of(event);
    // gloo reduces the whole input, and then keeps a part.
    const Op op = said.op == Op::kReduceScatter ? Op::kAllReduce : op_family(said.op);
    if (!view_.role_of(event).is(Tag::kHostCollective)) {
      waiting[{op, said.in_elems}].push_back(event);
      continue;
    }
    auto* queue = &waiting[{op, said.in_elems}];
    if (queue->empty()) queue = &waiting[{op, std::nullopt}];
    if (queue->empty()) continue;
    operators_.emplace(event, queue->front());
    queue->pop_front();
  }
}

// batch_isend_irecv launches once, after its sends and receives, which hold the sizes.
void HostFacts::size_batches(std::vector<EventId> ids) {
  std::map<model::TrackId, std::vector<EventId>> threads;
  sort_outermost_first(view_.events, ids);
  for (const EventId event : ids) {
    std::vector<EventId>& messages = threads[view_.events.track[event]];
    const Role& role = view_.role_of(event);
    if (!role.is(Tag::kBackendRange)) {
      if (facts_of(event).op == Op::kSend || facts_of(event).op == Op::kRecv)
        messages.push_back(event);
      continue;
    }
    if (role.is(Tag::kMessageBatch) && !messages.empty()) {
      std::optional<std::int64_t> sent = 0;
      std::optional<std::int64_t> received = 0;
      for (const EventId message : messages) {
        const CallFacts& said = facts_of(message);
        const auto type = model::element_type(said.dtype);
        auto& bytes = said.op == Op::kSend ? sent : received;
        bytes = type ? count_sum(bytes, count_product(std::max(said.in_elems, said.out_elems),
                                                      type->bytes))
                     : std::nullopt;
      }
      if (sent && received) facts_.at(event).fill_from({.bytes = std::max(sent, received)});
    }
    messages.clear();
  }
}

// Only the calls that make or end a communicator state its size and the rank's place in it.
void HostFacts::share_nccl_membership(const std::vector<EventId>& ids) {
  std::map<std::string, CallFacts> members;
  for (const EventId event : ids) {
    const CallFacts& said = facts_of(event);
    if (said.group.empty() || !said.group_size) continue;
    members[said.group].fill_from({.position = said.position, .group_size = said.group_size});
  }
  for (const EventId event : ids) {
    const auto found = members.find(facts_of(event).group);
    if (found != members.end()) facts_.at(event).fill_from(found->second);
  }
}

// Within a group NCCL launches nothing until the outermost ncclGroupEnd.
void HostFacts::join_nccl_groups(std::vector<EventId> ids) {
  struct OpenGroup {
    int depth = 0;
    std::vector<EventId> members;
  };
  std::map<model::TrackId, OpenGroup> threads;
  sort_outermost_first(view_.events, ids);
  for (const EventId event : ids) {
    OpenGroup& open = threads[view_.events.track[event]];
    const Role& role = view_.role_of(event);
    if (role.is(Tag::kNcclGroupStart)) {
      ++open.depth;
    } else if (!role.is(Tag::kNcclGroupEnd)) {
      if (open.depth > 0 && facts_of(event).op != Op::kUnknown) open.members.push_back(event);
    } else if (open.depth > 0 && --open.depth == 0 && !open.members.empty()) {
      facts_.at(event) = sum_of_group(open.members);
      open.members.clear();
    }
  }
}

CallFacts HostFacts::sum_of_group(const std::vector<EventId>& members) const {
  CallFacts total = facts_of(members[0]);
  if (members.size() == 1) return total;
  std::optional<std::int64_t> sent = 0;
  std::optional<std::int64_t> received = 0;
  std::optional<std::int64_t> per_rank = 0;
  std::set<std::optional<int>> destinations;
  std::set<std::optional<int>> sources;
  bool is_mixed = false;
  for (const EventId member : members) {
    const CallFacts& said = facts_of(member);
    auto& bytes = said.op == Op::kRecv ? received : sent;
    bytes = count_sum(bytes, said.bytes);
    per_rank = count_sum(per_rank, said.bytes_per_rank);
    (said.op == Op::kRecv ? sources : destinations).insert(said.peer);
    is_mixed = is_mixed || (said.op != total.op &&
                            !(traits(said.op).is_message && traits(total.op).is_message));
  }
  if (is_mixed) return {};
  total.bytes = sent && received ? std::max(sent, received) : std::nullopt;
  total.bytes_per_rank = per_rank;
  if (total.op == Op::kAllReduce) total.op = Op::kAllReduceCoalesced;
  if (traits(total.op).is_message) {
    // A pipeline stage has two neighbours at most, and never sends to itself.
    const bool with_all =
        sources == destinations &&
        (sources.size() > 2 || (total.position && sources.contains(total.position)));
    total.op = with_all ? Op::kAllToAll : Op::kSendRecv;
    total.peer.reset();
  }
  return total;
}

}  // namespace weft::analysis
