#include <fmt/format.h>
#include <fmt/ranges.h>

#include "profiler/analysis/words.h"
#include "profiler/replay/plan/builder.h"

namespace weft::replay {
namespace {

using calls::CallId;
using calls::FaultKind;

// These keep the message short enough to read.
constexpr std::size_t kFaultsNamed = 4;
constexpr std::size_t kWaitsNamed = 4;

calls::Job job_of(const Plan& plan) {
  calls::Job job;
  for (const Group& group : plan.groups) job.groups.push_back(group.ranks);
  for (const Signature& one : plan.signatures) {
    job.arguments.push_back({one.recorded_op.value_or(one.op),
                             name_of(one.dtype) + one.recorded_dtype, name_of(one.reduce_op),
                             one.group, one.peer, one.in_elems, one.out_elems, one.in_parts,
                             one.out_parts});
  }
  for (const std::vector<PlannedCall>& calls : plan.ranks) {
    auto& listed = job.ranks.emplace_back(std::in_place);
    for (const PlannedCall& call : calls) listed->push_back({call.signature, call.wait_before});
  }
  return job;
}

const Signature& signature_at(const Plan& plan, CallId id) {
  return plan.signature(plan.ranks[id.rank][id.index]);
}

std::string side_words(const Plan& plan, const std::vector<CallId>& side) {
  std::vector<int> ranks;
  for (const CallId id : side) ranks.push_back(id.rank);
  return fmt::format("call {} of rank {} is {}{}", side[0].index, side[0].rank,
                     call_words(plan, signature_at(plan, side[0])),
                     side.size() > 1 ? " (as on ranks " + analysis::ranges_text(ranks) + ')' : "");
}

std::string splits_words(const Plan& plan, CallId from, CallId to) {
  const std::vector<int>& members = plan.groups[signature_at(plan, from).group].ranks;
  const auto part = [&](CallId own, auto parts, CallId other) {
    return (signature_at(plan, own).*parts)[calls::position_in(members, other.rank).value()];
  };
  const std::int64_t sent = part(from, &Signature::in_parts, to);
  const std::int64_t expected = part(to, &Signature::out_parts, from);
  if (sent == expected) return splits_words(plan, to, from);
  return fmt::format(
      "{} and sends {} elements to rank {} (input splits {}), but call {} of rank {} expects {} "
      "from rank {} (output splits {})",
      side_words(plan, {from}), sent, to.rank, list_words(signature_at(plan, from).in_parts),
      to.index, to.rank, expected, from.rank, list_words(signature_at(plan, to).out_parts));
}

std::string deadlock_words(const Plan& plan, const std::vector<CallId>& circle) {
  std::vector<std::string> waits;
  for (std::size_t at = 0; at < std::min(circle.size(), kWaitsNamed); ++at) {
    waits.push_back(fmt::format("rank {} waits for rank {} in call {}, {}", circle[at].rank,
                                circle[(at + 1) % circle.size()].rank, circle[at].index,
                                call_words(plan, signature_at(plan, circle[at]))));
  }
  if (circle.size() > kWaitsNamed) waits.emplace_back("and so on, in a circle");
  return fmt::format("this order would deadlock: {}", fmt::join(waits, "; "));
}

std::string fault_words(const Plan& plan, const calls::Fault& fault) {
  if (fault.kind == FaultKind::kDeadlock) return deadlock_words(plan, fault.calls);
  const std::string own = side_words(plan, fault.calls);
  if (fault.kind == FaultKind::kNeverJoined) {
    const CallId id = fault.calls[0];
    const auto earlier =
        std::ranges::count_if(std::span(plan.ranks[id.rank]).first(id.index), [&](auto& call) {
          const Signature& one = plan.signature(call);
          return one.group == signature_at(plan, id).group && !traits(one.op).is_message;
        });
    return fmt::format("{}, which is never joined by rank{} {}, after {} collectives of that group",
                       own, fault.absent.size() == 1 ? "" : "s",
                       analysis::ranges_text(fault.absent), earlier);
  }
  if (fault.kind == FaultKind::kUnmatchedMessage) {
    const bool sends = signature_at(plan, fault.calls[0]).op == Op::kSend;
    return own + ", which that rank never " + (sends ? "receives" : "sends");
  }
  constexpr std::array kSubjects = {"op", "type", "size", "root", "reduction", "splits"};
  return fmt::format(
      "the ranks disagree on the {}{}: {}", kSubjects.at(static_cast<std::size_t>(fault.kind)),
      fault.is_tie ? ", and neither side has a majority" : "",
      fault.kind == FaultKind::kSplits ? splits_words(plan, fault.majority[0], fault.calls[0])
                                       : side_words(plan, fault.majority) + ", but " + own);
}

std::string advice_on(const Plan& plan, FaultKind first) {
  if (first == FaultKind::kDeadlock)
    return "Make these calls in one order on all ranks, or make them asynchronous.";
  const auto cut = std::ranges::find(plan.assumptions, "cut_off", &model::Warning::code);
  if (cut != plan.assumptions.end()) return "The cause may be this: " + cut->message + '.';
  return "A job that does this hangs or mixes up its data. If the captures only start or end at "
         "different calls, choose whole steps with --steps.";
}

}  // namespace

std::vector<calls::Progress> check_calls(const PlanBuilder& plan) {
  auto [ranks, faults] = calls::check(job_of(plan));
  if (faults.empty()) return std::move(ranks);
  // Beside another fault, a circle may only follow from that.
  const auto is_circle = [](const calls::Fault& one) { return one.kind == FaultKind::kDeadlock; };
  if (!is_circle(faults[0])) std::erase_if(faults, is_circle);
  std::vector<std::string> words;
  for (std::size_t at = 0; at < std::min(faults.size(), kFaultsNamed); ++at)
    words.push_back(fault_words(plan, faults[at]));
  if (faults.size() > kFaultsNamed)
    words.push_back(fmt::format("there are others, {} in all", faults.size()));
  plan.refuse(fmt::format("{}. {}", fmt::join(words, ". Also, "), advice_on(plan, faults[0].kind)));
}

}  // namespace weft::replay
