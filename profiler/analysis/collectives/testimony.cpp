#include "profiler/analysis/collectives/testimony.h"

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "profiler/analysis/collectives/fields.h"
#include "profiler/analysis/collectives/ops.h"
#include "profiler/analysis/families.h"
#include "profiler/analysis/parallel.h"

namespace weft::analysis {
namespace {

using EventClues = std::vector<std::pair<model::EventId, Clue>>;

/// In event order. Unpacking args is the dearest part of a report, so a long rank is shared out.
std::vector<EventClues> read_witnesses(const model::Events& events, const model::LabelTable& labels,
                                       const std::vector<LabelClue>& label_clues) {
  constexpr std::size_t kEventsPerJob = 1 << 17;
  std::vector<EventClues> parts(events.size() / kEventsPerJob + 1);
  for_each_index(parts.size(), [&](std::size_t job) {
    model::ArgsReader args(events.args);
    const std::size_t end = std::min(events.size(), (job + 1) * kEventsPerJob);
    for (std::size_t event = job * kEventsPerJob; event < end; ++event) {
      const LabelClue& known = label_clues[events.label[event]];
      if (known.witness >= Witness::kPlumbing) continue;
      parts[job].emplace_back(event, read_clue(labels[events.label[event]], known, args.at(event)));
    }
  });
  return parts;
}

}  // namespace

Testimony::Testimony(const model::Rank& rank, const model::LabelTable& labels,
                     const std::vector<LabelClue>& label_clues, const RankWork& work) {
  const model::Events& events = rank.events;
  std::vector<model::EventId> gloo;
  std::vector<model::EventId> nccl;
  std::vector<model::EventId> batched;
  bool has_gloo = false;
  for (EventClues& part : read_witnesses(events, labels, label_clues)) {
    for (auto& [event, clue] : std::exchange(part, {})) {
      const LabelClue& known = label_clues[events.label[event]];
      const model::Label& label = labels[events.label[event]];
      if (known.witness == Witness::kWeft && !clue.sequence) continue;  // The program's own range.
      const bool is_whole_call = known.witness == Witness::kWeft && clue.op == label.name;
      clues_.emplace(event, std::move(clue));
      if (is_whole_call) whole_calls_.emplace(payload_key(event), event);
      if (known.witness == Witness::kNcclRange) nccl.push_back(event);
      if (is_host_collective(label.name) && work.events[event] != Work::kNone) has_gloo = true;
      if (known.witness == Witness::kOperator || is_host_collective(label.name))
        gloo.push_back(event);
      if (known.witness == Witness::kParamComms || is_device_backend_range(label.name)) {
        batched.push_back(event);
      }
    }
  }
  if (has_gloo) join_gloo_spans(events, std::move(gloo), labels);
  size_batches(events, std::move(batched), labels);
  share_nccl_membership(nccl);
  join_nccl_groups(events, std::move(nccl), labels);
}

Testimony::PayloadKey Testimony::payload_key(model::EventId event) const {
  const Clue& said = clue(event);
  return {said.sequence.value_or(0), said.position, said.op, said.group};
}

model::EventId Testimony::whole_call(model::EventId piece) const {
  const auto found = whole_calls_.find(payload_key(piece));
  return found == whole_calls_.end() ? kNoEvent : found->second;
}

std::vector<model::EventId> Testimony::whole_calls() const {
  std::vector<model::EventId> ranges;
  ranges.reserve(whole_calls_.size());
  for (const auto& entry : whole_calls_) ranges.push_back(entry.second);
  return ranges;
}

model::EventId Testimony::operator_of(model::EventId span) const {
  const auto found = operators_.find(span);
  return found == operators_.end() ? span : found->second;
}

// Workers take calls in turn, so a span is the oldest waiting operator of its op and size.
void Testimony::join_gloo_spans(const model::Events& events, std::vector<model::EventId> ids,
                                const model::LabelTable& labels) {
  using Kind = std::pair<std::string_view, std::optional<std::int64_t>>;
  std::map<Kind, std::deque<model::EventId>> waiting;
  sort_outermost_first(events, ids);
  for (const model::EventId event : ids) {
    const Clue& said = clue(event);
    // gloo reduces the whole input, and then keeps a part.
    const std::string_view op = said.op == "reduce_scatter" ? "all_reduce" : op_family(said.op);
    if (!is_host_collective(labels[events.label[event]].name)) {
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
void Testimony::size_batches(const model::Events& events, std::vector<model::EventId> ids,
                             const model::LabelTable& labels) {
  std::map<model::TrackId, std::vector<model::EventId>> threads;
  sort_outermost_first(events, ids);
  for (const model::EventId event : ids) {
    std::vector<model::EventId>& messages = threads[events.track[event]];
    const std::string& name = labels[events.label[event]].name;
    if (!is_device_backend_range(name)) {
      if (clue(event).op == "send" || clue(event).op == "recv") messages.push_back(event);
      continue;
    }
    if (name.ends_with(":coalesced") && !messages.empty()) {
      std::optional<std::int64_t> sent = 0;
      std::optional<std::int64_t> received = 0;
      for (const model::EventId message : messages) {
        const Clue& said = clue(message);
        const auto type = element_type(said.dtype);
        auto& bytes = said.op == "send" ? sent : received;
        bytes = type ? count_sum(bytes, count_product(std::max(said.in_elems, said.out_elems),
                                                      type->bytes))
                     : std::nullopt;
      }
      if (sent && received) clues_.at(event).fill_from({.bytes = std::max(sent, received)});
    }
    messages.clear();
  }
}

// Only the calls that make or end a communicator state its size and the rank's place in it.
void Testimony::share_nccl_membership(const std::vector<model::EventId>& ids) {
  std::map<std::string, Clue> members;
  for (const model::EventId event : ids) {
    const Clue& said = clue(event);
    if (said.group.empty() || !said.group_size) continue;
    members[said.group].fill_from({.position = said.position, .group_size = said.group_size});
  }
  for (const model::EventId event : ids) {
    const auto found = members.find(clue(event).group);
    if (found != members.end()) clues_.at(event).fill_from(found->second);
  }
}

// Within a group NCCL launches nothing until the outermost ncclGroupEnd.
void Testimony::join_nccl_groups(const model::Events& events, std::vector<model::EventId> ids,
                                 const model::LabelTable& labels) {
  struct OpenGroup {
    int depth = 0;
    std::vector<model::EventId> members;
  };
  std::map<model::TrackId, OpenGroup> threads;
  sort_outermost_first(events, ids);
  for (const model::EventId event : ids) {
    OpenGroup& open = threads[events.track[event]];
    const std::string& name = labels[events.label[event]].name;
    if (name == "ncclGroupStart") {
      ++open.depth;
    } else if (name != "ncclGroupEnd") {
      if (open.depth > 0 && !clue(event).op.empty()) open.members.push_back(event);
    } else if (open.depth > 0 && --open.depth == 0 && !open.members.empty()) {
      clues_.at(event) = sum_of_group(open.members);
      open.members.clear();
    }
  }
}

Clue Testimony::sum_of_group(const std::vector<model::EventId>& members) const {
  Clue total = clue(members[0]);
  if (members.size() == 1) return total;
  std::optional<std::int64_t> sent = 0;
  std::optional<std::int64_t> received = 0;
  std::optional<std::int64_t> per_rank = 0;
  std::set<std::optional<int>> destinations;
  std::set<std::optional<int>> sources;
  bool is_mixed = false;
  for (const model::EventId member : members) {
    const Clue& said = clue(member);
    auto& bytes = said.op == "recv" ? received : sent;
    bytes = count_sum(bytes, said.bytes);
    per_rank = count_sum(per_rank, said.bytes_per_rank);
    (said.op == "recv" ? sources : destinations).insert(said.peer);
    is_mixed =
        is_mixed || (said.op != total.op && !(is_message_op(said.op) && is_message_op(total.op)));
  }
  if (is_mixed) return {};
  total.bytes = sent && received ? std::max(sent, received) : std::nullopt;
  total.bytes_per_rank = per_rank;
  if (total.op == "all_reduce") total.op = "all_reduce_coalesced";
  if (is_message_op(total.op)) {
    // A pipeline stage has two neighbours at most, and never sends to itself.
    const bool with_all =
        sources == destinations &&
        (sources.size() > 2 || (total.position && sources.contains(total.position)));
    total.op = with_all ? "all_to_all" : "sendrecv";
    total.peer.reset();
  }
  return total;
}

}  // namespace weft::analysis
