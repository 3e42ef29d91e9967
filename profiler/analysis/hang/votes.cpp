#include "profiler/analysis/hang/votes.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace weft::hang {

/// A rank made `own` when its last call in the other group's series had the number `count`.
struct Votes::Order {
  CallId own;
  CallId awaited;
  std::int64_t count = 0;
  std::optional<CallId> before;  ///< The collective before `own` in its group.
};

Votes::Votes(const StoppedJob& job) : job_(job), kinds_(job.evidence().groups.size()) {
  const std::vector<calls::DumpedGroup>& groups = job.evidence().groups;
  std::vector<std::uint32_t> as_made(groups.size());
  std::iota(as_made.begin(), as_made.end(), 0);
  std::ranges::stable_sort(as_made, {},
                           [&](std::uint32_t index) { return groups[index].local_id; });
  std::map<std::tuple<std::string_view, std::size_t, int>, int> turns;            // By a member.
  std::map<std::tuple<std::string_view, std::size_t, int>, std::uint32_t> kinds;  // By the turn.
  for (const std::uint32_t index : as_made) {
    const calls::DumpedGroup& group = groups[index];
    int turn = 0;
    for (const int rank : group.members)
      turn = std::max(turn, turns[{group.description, group.members.size(), rank}]++);
    const auto [kind, is_new] =
        kinds.try_emplace({group.description, group.members.size(), turn}, groups_.size());
    if (is_new) groups_.emplace_back();
    kinds_[index] = kind->second;
    groups_[kind->second].push_back(index);
  }
  for (std::uint32_t kind = 0, count = groups_.size(); kind < count; ++kind) {
    if (!groups[groups_[kind][0]].description.empty() || divides_job(groups_[kind])) continue;
    while (groups_[kind].size() > 1) {
      kinds_[groups_[kind].back()] = groups_.size();
      groups_.push_back({groups_[kind].back()});
      groups_[kind].pop_back();
    }
  }
}

/// Groups without a description may be alike by chance, unless each rank is in exactly one.
bool Votes::divides_job(const std::vector<std::uint32_t>& groups) const {
  std::map<int, int> counts;
  for (const std::uint32_t group : groups) {
    for (const int rank : job_.evidence().groups[group].members) ++counts[rank];
  }
  return std::ranges::all_of(job_.evidence().dumps,
                             [&](const calls::Dump& dump) { return counts[dump.rank] == 1; });
}

/// Sizes may follow each rank's data, so one line of code counts as one call too.
bool Votes::are_alike(CallId a, CallId b) const {
  const calls::Entry& one = job_.entry(a);
  const calls::Entry& other = job_.entry(b);
  const calls::Signature& own = job_.signature(a);
  const calls::Signature& theirs = job_.signature(b);
  if (own.op != theirs.op || own.arguments.peer != theirs.arguments.peer ||
      own.own_position != theirs.own_position)
    return false;
  return !disagreement(own.arguments, theirs.arguments) ||
         (one.source != 0 && one.source == other.source);
}

/// Looks at the first of the two calls that the voter made. Empty if it is elsewhere in its
/// program.
std::optional<bool> Votes::agrees(const calls::Dump& voter, const Order& order) const {
  const calls::Entry& own = job_.entry(order.own);
  const calls::Entry& awaited = job_.entry(order.awaited);
  const auto is_like = [&](const calls::Entry& one, const calls::Entry& other) {
    return kinds_[one.group] == kinds_[other.group] && one.is_message == other.is_message;
  };
  const auto stage = own.is_message ? job_.signature(order.own).own_position
                                    : job_.signature(order.awaited).arguments.peer;
  std::optional<CallId> first;
  std::optional<CallId> own_before;
  std::optional<std::int64_t> own_count;
  std::optional<std::int64_t> awaited_count;
  for (std::uint32_t index = voter.entries.size(); index-- > 0 && !(own_count && awaited_count);) {
    const calls::Entry& one = voter.entries[index];
    const bool is_own = is_like(one, own);
    const bool is_awaited = is_like(one, awaited);
    // Each pipeline stage has its own order of messages and collectives.
    if (one.is_message && (is_own || is_awaited) &&
        job_.signature({voter.rank, index}).own_position != stage)
      return std::nullopt;
    if ((is_own && one.number >= own.number) || (is_awaited && one.number > order.count)) {
      first = {voter.rank, index};
      own_count = awaited_count = std::nullopt;
      own_before.reset();
      continue;
    }
    if (is_own && !own_count) {
      own_count = one.number;
      own_before = {voter.rank, index};
    }
    if (is_awaited && !awaited_count) awaited_count = one.number;
  }
  if (!first) return std::nullopt;
  // A voter that has no call of a kind must at least be in such a group.
  const auto is_at = [&](std::optional<std::int64_t> count, std::int64_t wanted,
                         const calls::Entry& like) {
    if (count) return count == wanted;
    return (wanted == 0 || !voter.is_complete) && !like.is_message &&
           std::ranges::any_of(groups_[kinds_[like.group]], [&](std::uint32_t group) {
             const Member* member = job_.member(group, voter.rank);
             return member != nullptr &&
                    (member->entries.empty()
                         ? member->last_made <= wanted
                         : job_.entry({voter.rank, member->entries[0]}).number == wanted + 1);
           });
  };
  if (!is_at(own_count, own.number - 1, own) || !is_at(awaited_count, order.count, awaited))
    return std::nullopt;
  // A like group has the same past, too.
  if (own_before && order.before && !are_alike(*own_before, *order.before)) return std::nullopt;
  const calls::Entry& made = job_.entry(*first);
  if (is_like(made, own) && are_alike(*first, order.own)) return true;
  if (!is_like(made, awaited)) return std::nullopt;
  if (!awaited.is_message)
    return are_alike(*first, order.awaited) ? std::optional(false) : std::nullopt;
  // The rank lacks the other half of the message.
  const calls::Signature& half = job_.signature(*first);
  const calls::Signature& other_half = job_.signature(order.awaited);
  const bool is_other_half = half.op != other_half.op &&
                             half.own_position == other_half.arguments.peer &&
                             half.arguments.peer == other_half.own_position;
  return is_other_half ? std::optional(false) : std::nullopt;
}

Vote Votes::on_order(CallId own, CallId awaited) const {
  const calls::Entry& first = job_.entry(own);
  const calls::Entry& second = job_.entry(awaited);
  Order order{own, awaited, second.is_message ? 0 : second.number - 1};
  for (std::uint32_t index = 0; index < own.index && second.is_message; ++index) {
    const calls::Entry& earlier = job_.entry({own.rank, index});
    if (earlier.is_message && earlier.group == second.group) order.count = earlier.number;
  }
  if (!first.is_message)
    order.before = job_.find(*job_.member(first.group, own.rank), first.number - 1);
  Vote in_both{.agree = 1};
  Vote vote{.agree = 1};
  for (const calls::Dump& voter : job_.evidence().dumps) {
    if (voter.rank == own.rank) continue;
    const Member* of_first = first.is_message ? nullptr : job_.member(first.group, voter.rank);
    const Member* of_second = second.is_message ? nullptr : job_.member(second.group, voter.rank);
    std::optional<bool> opinion;
    if (of_first != nullptr && of_second != nullptr) {
      const auto a = job_.find(*of_first, first.number);
      const auto b = job_.find(*of_second, second.number);
      if (a || b) opinion = a && (!b || a->index < b->index);
      if (opinion) ++(*opinion ? in_both.agree : in_both.disagree);
    } else {
      opinion = agrees(voter, order);
    }
    if (opinion) ++(*opinion ? vote.agree : vote.disagree);
  }
  vote.needs_like_groups = !in_both.is_lost();
  return vote;
}

Vote Votes::on_arguments(CallId own) const {
  const calls::Entry& entry = job_.entry(own);
  Vote vote{.needs_like_groups = true};
  for (const std::uint32_t group : groups_[kinds_[entry.group]]) {
    if (group == entry.group || entry.is_message) continue;
    for (const Member& member : job_.members(group)) {
      const std::optional<CallId> theirs = job_.find(member, entry.number);
      if (!theirs || !job_.signature(*theirs).arguments.is_stated) continue;
      ++(disagreement(job_.signature(*theirs).arguments, job_.signature(own).arguments)
             ? vote.disagree
             : vote.agree);
    }
  }
  return vote;
}

Vote Votes::on_existence(CallId own) const {
  const calls::Entry& entry = job_.entry(own);
  Vote vote{.needs_like_groups = true};
  for (const std::uint32_t group : groups_[kinds_[entry.group]]) {
    for (const Member& member : job_.members(group)) {
      const std::vector<calls::Entry>& entries = job_.dump(member.rank)->entries;
      const bool is_idle = entries.empty() || entries.back().state == calls::EntryState::kFinished;
      if (member.last_made >= entry.number) ++vote.agree;
      if (is_idle && member.last_made == entry.number - 1) ++vote.disagree;
    }
  }
  return vote;
}

}  // namespace weft::hang
