#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "profiler/analysis/collectives/calls/facts.h"
#include "profiler/system/threads.h"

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

/// Workers take calls in turn, so a span is the oldest waiting operator of its op and size.
void join_gloo_spans(const RankView& view, const std::vector<EventId>& ids, HostFacts& host) {
  std::map<std::pair<Op, std::optional<std::int64_t>>, std::deque<EventId>> waiting;
  for (const EventId event : ids) {
    const CallFacts& said = host.facts.at(event);
    // gloo reduces the whole input, and then keeps a part.
    const Op op = said.op == Op::kReduceScatter ? Op::kAllReduce : op_family(said.op);
    if (view.role_of(event).is(Tag::kCollectiveOperator))
      waiting[{op, said.in_elems}].push_back(event);
    if (!view.role_of(event).is(Tag::kHostCollective)) continue;
    auto* queue = &waiting[{op, said.in_elems}];
    if (queue->empty()) queue = &waiting[{op, std::nullopt}];
    if (queue->empty()) continue;
    host.operators.emplace(event, queue->front());
    queue->pop_front();
  }
}

/// Calls that are launched as one.
using CallBatch = std::vector<const CallFacts*>;

/// The larger of what it sends and what it receives.
std::optional<std::int64_t> bytes_of_batch(const CallBatch& batch) {
  std::optional<std::int64_t> sent = 0;
  std::optional<std::int64_t> received = 0;
  for (const CallFacts* said : batch) {
    auto& bytes = said->op == Op::kRecv ? received : sent;
    bytes = count_sum(bytes, said->bytes ? said->bytes : said->bytes_of_elements());
  }
  return sent && received ? std::max(sent, received) : std::nullopt;
}

/// batch_isend_irecv launches once, after its sends and receives, which hold the sizes.
void size_batches(const RankView& view, const std::vector<EventId>& ids, HostFacts& host) {
  std::map<model::TrackId, CallBatch> threads;
  for (const EventId event : ids) {
    CallBatch& batch = threads[view.events.track[event]];
    CallFacts& said = host.facts.at(event);
    const Role& role = view.role_of(event);
    if (role.is(Tag::kParamComms) && (said.op == Op::kSend || said.op == Op::kRecv))
      batch.push_back(&said);
    if (role.is(Tag::kMessageBatch) && !batch.empty()) said.bytes = bytes_of_batch(batch);
    if (role.is(Tag::kBackendRange)) batch.clear();
  }
}

/// Only the calls that make or end a communicator state its size and the rank's place in it.
void share_nccl_membership(const std::vector<EventId>& ids, HostFacts& host) {
  std::map<std::string, CallFacts> members;
  for (const EventId event : ids) {
    const CallFacts& said = host.facts.at(event);
    if (said.group_name.empty() || !said.group_size) continue;
    members[said.group_name].fill_from(
        {{}, {.group_size = said.group_size, .position = said.position}});
  }
  for (const EventId event : ids) {
    CallFacts& said = host.facts.at(event);
    said.fill_from(members[said.group_name]);
  }
}

CallFacts sum_of_nccl_group(const CallBatch& batch) {
  CallFacts total = *batch[0];
  if (batch.size() == 1) return total;
  total.bytes = bytes_of_batch(batch);
  total.bytes_per_rank = 0;
  std::set<std::optional<int>> destinations;
  std::set<std::optional<int>> sources;
  for (const CallFacts* said : batch) {
    if (said->op != total.op && !(traits(said->op).is_message && traits(total.op).is_message))
      return {};
    total.bytes_per_rank = count_sum(total.bytes_per_rank, said->bytes_per_rank);
    (said->op == Op::kRecv ? sources : destinations).insert(said->peer);
  }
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

/// Within a group NCCL launches nothing until the outermost ncclGroupEnd.
void join_nccl_groups(const RankView& view, const std::vector<EventId>& ids, HostFacts& host) {
  std::map<model::TrackId, std::pair<int, CallBatch>> threads;
  for (const EventId event : ids) {
    auto& [depth, batch] = threads[view.events.track[event]];
    CallFacts& said = host.facts.at(event);
    if (view.role_of(event).is(Tag::kNcclGroupStart)) {
      ++depth;
    } else if (!view.role_of(event).is(Tag::kNcclGroupEnd)) {
      if (depth > 0 && said.op != Op::kUnknown) batch.push_back(&said);
    } else if (depth > 0 && --depth == 0 && !batch.empty()) {
      said = sum_of_nccl_group(std::exchange(batch, {}));
    }
  }
}

}  // namespace

HostFacts read_host_facts(const RankView& view) {
  HostFacts host;
  std::vector<EventId> torch;
  std::vector<EventId> nccl;
  bool has_gloo = false;
  for (EventFacts& part : read_all_facts(view)) {
    for (auto& [event, facts] : std::exchange(part, {})) {
      const Role& role = view.role_of(event);
      const FactSource source = source_of(role);
      if (source != FactSource::kWeft) {
        (source == FactSource::kNcclRange ? nccl : torch).push_back(event);
      } else if (!facts.sequence) {
        continue;  // The program's own range.
      } else if (role.is(Tag::kNamedAsOp) && facts.op == role.op) {
        host.whole_calls.emplace(HostFacts::key_of(facts), event);
      }
      host.facts.emplace(event, std::move(facts));
      if (role.is(Tag::kHostCollective) && view.work[event] != Work::kNone) has_gloo = true;
    }
  }
  sort_outermost_first(view.events, torch);
  sort_outermost_first(view.events, nccl);
  if (has_gloo) join_gloo_spans(view, torch, host);
  size_batches(view, torch, host);
  share_nccl_membership(nccl, host);
  join_nccl_groups(view, nccl, host);
  return host;
}

}  // namespace weft::analysis
