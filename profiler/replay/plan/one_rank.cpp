#include <fmt/format.h>

#include <map>

#include "profiler/replay/plan/stages.h"

namespace weft::replay {
namespace {

/// An all-to-all takes the square of this in memory.
constexpr int kMostDerivedRanks = 1024;

/// What member `from` sends to member `to`, given the call of the member at `known`.
std::int64_t derived_part(const Signature& call, int known, int from, int to) {
  if (from == known) return call.in_parts[to];
  return to == known || call.recorded_op == "scatter" ? call.out_parts[from] : call.in_parts[to];
}

Signature derived_signature(const Signature& call, int known, int member) {
  Signature result = call;
  if (is_message(call.op)) {
    result.op = call.op == Op::kSend ? Op::kRecv : Op::kSend;
    result.peer = known;
    std::swap(result.in_elems, result.out_elems);
  } else if (is_all_to_all(call.op)) {
    for (int other = 0; other < std::ssize(call.in_parts); ++other) {
      result.in_parts[other] = derived_part(call, known, member, other);
      result.out_parts[other] = derived_part(call, known, other, member);
    }
    result.in_elems = total_of(result.in_parts);
    result.out_elems = total_of(result.out_parts);
  }
  return result;
}

/// The signature of `other`'s part in a call of `rank`, if it has one.
std::optional<std::uint32_t> derived_call(Draft& draft, const Signature& call, int rank,
                                          int other) {
  const Group& group = draft.plan().groups[call.group];
  const int member = position_in(group, other);
  if (member < 0 || (is_message(call.op) && call.peer != member)) return std::nullopt;
  return draft.add_signature(derived_signature(call, position_in(group, rank), member));
}

void derive_rank(Draft& draft, int rank, int other) {
  const std::vector<Call>& known = draft.plan().ranks[rank];
  std::vector<Call> calls;
  std::vector<std::uint32_t> kept_before = {0};
  std::map<std::uint32_t, std::optional<std::uint32_t>> signatures;
  std::int64_t gap_ns = 0;
  for (Call call : known) {
    const auto [entry, is_new] = signatures.try_emplace(call.signature);
    if (is_new) entry->second = derived_call(draft, draft.plan().signature(call), rank, other);
    gap_ns += call.gap_ns;
    if (entry->second) {
      call.signature = *entry->second;
      call.gap_ns = std::exchange(gap_ns, 0);
      calls.push_back(call);
    }
    kept_before.push_back(static_cast<std::uint32_t>(calls.size()));
  }
  for (Call& call : calls) call.wait_before = kept_before[call.wait_before];
  draft.plan().ranks[other] = std::move(calls);
}

void state_derivation(Draft& draft, int rank) {
  draft.assume("one_rank",
               fmt::format("only rank {} of {} was read: the other members of its groups make the "
                           "same calls with the same sizes",
                           rank, draft.size()));
  const Plan& plan = draft.plan();
  for (const Call& call : plan.ranks[rank]) {
    const Signature& signature = plan.signature(call);
    if (is_message(signature.op)) {
      draft.assume("derived_messages",
                   fmt::format("only the messages to and from rank {} are replayed", rank));
    } else if (std::ssize(plan.groups[signature.group].ranks) < draft.size()) {
      draft.assume("derived_groups",
                   fmt::format("groups that rank {} is not in make no calls", rank));
    }
    if (is_all_to_all(signature.op)) {
      draft.assume("derived_splits",
                   fmt::format("in an all-to-all the other ranks send rank {0} what it received, "
                               "and send each other what rank {0} sent them",
                               rank));
    }
  }
}

}  // namespace

void derive_other_ranks(Draft& draft, int rank) {
  if (draft.size() == 1) return;
  if (draft.size() > kMostDerivedRanks) {
    draft.refuse(fmt::format(
        "the job has {} ranks, and at most {} can be derived from one. Give every rank's file.",
        draft.size(), kMostDerivedRanks));
  }
  state_derivation(draft, rank);
  for (int other = 0; other < draft.size(); ++other) {
    if (other != rank) derive_rank(draft, rank, other);
  }
}

}  // namespace weft::replay
