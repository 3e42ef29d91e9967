#include <fmt/format.h>

#include <utility>

#include "profiler/replay/plan/builder.h"

namespace weft::replay {
namespace {

/// An all-to-all takes the square of this in memory.
constexpr int kMostDerivedRanks = 1024;

/// What member `from` sends to member `to`, given the call of the member at `known`.
std::int64_t derived_part(const Signature& call, int known, int from, int to) {
  if (from == known) return call.in_parts[to];
  return to == known || call.recorded_op == Op::kScatter ? call.out_parts[from] : call.in_parts[to];
}

Signature derived_signature(const Signature& call, int known, int member) {
  Signature result = call;
  if (traits(call.op).is_message) {
    result.op = call.op == Op::kSend ? Op::kRecv : Op::kSend;
    result.peer = known;
    std::swap(result.in_elems, result.out_elems);
  } else if (op_family(call.op) == Op::kAllToAll) {
    for (int other = 0; other < std::ssize(call.in_parts); ++other) {
      result.in_parts[other] = derived_part(call, known, member, other);
      result.out_parts[other] = derived_part(call, known, other, member);
    }
    result.in_elems = calls::total_of(result.in_parts);
    result.out_elems = calls::total_of(result.out_parts);
  }
  return result;
}

std::vector<PlannedCall> derived_calls(PlanBuilder& plan, int rank, int other) {
  std::map<std::uint32_t, std::optional<std::uint32_t>> derived;  // Empty where it has no part.
  std::int64_t gap_ns = 0;
  return keep_calls(plan.ranks[rank], [&](PlannedCall& call) {
    const auto [entry, is_new] = derived.try_emplace(call.signature);
    const Signature& known = plan.signature(call);
    const std::vector<int>& members = plan.groups[known.group].ranks;
    const auto member = is_new ? calls::position_in(members, other) : std::nullopt;
    if (member && (!traits(known.op).is_message || known.peer == member)) {
      entry->second = plan.add_signature(
          derived_signature(known, calls::position_in(members, rank).value(), *member));
    }
    gap_ns += call.gap_ns;
    if (!entry->second) return false;
    call.signature = *entry->second;
    call.gap_ns = std::exchange(gap_ns, 0);
    return true;
  });
}

void state_derivation(PlanBuilder& plan, int rank) {
  plan.assume("one_rank",
              fmt::format("only rank {} of {} was read: the other members of its groups make the "
                          "same calls with the same sizes",
                          rank, plan.size()));
  for (const PlannedCall& call : plan.ranks[rank]) {
    const Signature& signature = plan.signature(call);
    if (traits(signature.op).is_message) {
      plan.assume("derived_messages",
                  fmt::format("only the messages to and from rank {} are replayed", rank));
    } else if (std::ssize(plan.groups[signature.group].ranks) < plan.size()) {
      plan.assume("derived_groups",
                  fmt::format("groups that rank {} is not in make no calls", rank));
    }
    if (op_family(signature.op) == Op::kAllToAll) {
      plan.assume("derived_splits",
                  fmt::format("in an all-to-all the other ranks send rank {0} what it received, "
                              "and send each other what rank {0} sent them",
                              rank));
    }
  }
}

}  // namespace

void derive_other_ranks(PlanBuilder& plan, int rank) {
  if (plan.size() == 1) return;
  if (plan.size() > kMostDerivedRanks) {
    plan.refuse(fmt::format(
        "the job has {} ranks, and at most {} can be derived from one. Give every rank's file.",
        plan.size(), kMostDerivedRanks));
  }
  state_derivation(plan, rank);
  for (int other = 0; other < plan.size(); ++other) {
    if (other != rank) plan.ranks[other] = derived_calls(plan, rank, other);
  }
}

}  // namespace weft::replay
