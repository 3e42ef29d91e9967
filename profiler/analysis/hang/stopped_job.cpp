#include "profiler/analysis/hang/stopped_job.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <unordered_map>

#include "profiler/analysis/hang/checked_calls.h"
#include "storage/model/text.h"

namespace weft::hang {

using calls::Entry;
using calls::EntryState;

StoppedJob::StoppedJob(calls::Evidence evidence)
    : evidence_(std::move(evidence)),
      dumps_(evidence_.rank_count),
      members_(evidence_.groups.size()) {
  for (calls::Dump& dump : evidence_.dumps) dumps_[dump.rank] = &dump;
  list_members();
  doubt_impossible_finishes();
  std::vector<std::int64_t> firsts;
  for (std::uint32_t group = 0; group < members_.size(); ++group) {
    settle_last_made(group);
    firsts.push_back(first_open(group));
  }
  CheckedCalls checked = check_calls(*this, firsts);
  mismatches_ = std::move(checked.mismatches);
  settle_states(checked.never_finishes);
}

const Member* StoppedJob::member(std::uint32_t group, int rank) const {
  const auto found = std::ranges::lower_bound(members_[group], rank, {}, &Member::rank);
  return found == members_[group].end() || found->rank != rank ? nullptr : &*found;
}

std::optional<CallId> StoppedJob::find(const Member& member, std::int64_t number) const {
  const auto number_of = [&](std::uint32_t index) { return entry({member.rank, index}).number; };
  const auto found = std::ranges::lower_bound(member.entries, number, {}, number_of);
  if (found == member.entries.end() || number_of(*found) != number) return std::nullopt;
  return CallId{member.rank, *found};
}

void StoppedJob::list_members() {
  for (const calls::Dump& dump : evidence_.dumps) {
    for (std::uint32_t index = 0; index < dump.entries.size(); ++index) {
      const Entry& own = dump.entries[index];
      if (own.is_message) continue;
      std::vector<Member>& members = members_[own.group];
      if (members.empty() || members.back().rank != dump.rank) members.push_back({dump.rank});
      members.back().entries.push_back(index);
      members.back().last_made = own.number;
      members.back().is_exact = !dump.is_filtered || own.state != EntryState::kFinished;
    }
  }
  for (std::uint32_t group = 0; group < members_.size(); ++group) {
    if (members_[group].empty()) continue;
    std::vector<Member> others;
    for (const int rank : evidence_.groups[group].members) {
      if (dumps_[rank] != nullptr && member(group, rank) == nullptr)
        others.push_back({.rank = rank, .is_exact = dumps_[rank]->is_complete});
    }
    members_[group].insert(members_[group].end(), others.begin(), others.end());
    std::ranges::sort(members_[group], {}, &Member::rank);
  }
}

/// An abort makes stuck calls read "completed", as it does all that are queued behind them.
void StoppedJob::doubt_impossible_finishes() {
  std::map<int, std::uint32_t> firsts;  // By rank.
  for (const std::vector<Member>& members : members_) {
    std::int64_t made_by_all = std::numeric_limits<std::int64_t>::max();
    for (const Member& one : members) {
      if (one.is_exact) made_by_all = std::min(made_by_all, one.last_made);
    }
    for (const Member& one : members) {
      for (auto at = one.entries.rbegin();
           at != one.entries.rend() && entry({one.rank, *at}).number > made_by_all; ++at) {
        if (!is_finished({one.rank, *at}) ||
            !traits(signature({one.rank, *at}).arguments.op).synchronises)
          continue;
        std::uint32_t& first = firsts.try_emplace(one.rank, *at).first->second;
        first = std::min(first, *at);
      }
    }
  }
  for (const auto& [rank, first] : firsts) {
    for (Entry& later : std::span(dumps_[rank]->entries).subspan(first)) {
      if (later.state == EntryState::kFinished) later.state = EntryState::kQueued;
    }
    model::add_warning(
        evidence_.warnings, "impossible_finish",
        fmt::format(
            "rank {} has a completed call that another member never made. Either an abort ended "
            "it, "
            "as is assumed, or the dumps were taken at different times from a job that still ran",
            rank));
  }
}

/// For the members whose latest calls may have been left out, or pushed out of the ring.
void StoppedJob::settle_last_made(std::uint32_t group) {
  std::int64_t last = 0;
  std::int64_t last_finished = 0;
  std::int64_t first_unfinished = std::numeric_limits<std::int64_t>::max();
  for (const Member& one : members_[group]) {
    last = std::max(last, one.last_made);
    for (const std::uint32_t index : one.entries) {
      const Entry& own = entry({one.rank, index});
      if (own.state == EntryState::kFinished) last_finished = std::max(last_finished, own.number);
      if (own.state > EntryState::kUnknown)
        first_unfinished = std::min(first_unfinished, own.number);
    }
  }
  const std::int64_t last_ended = std::max(last_finished, std::min(last, first_unfinished - 1));
  for (Member& one : members_[group]) {
    if (one.is_exact) continue;
    const calls::Dump& own = *dumps_[one.rank];
    const auto launch =
        std::ranges::find(own.last_launches, group, [](auto& pair) { return pair.first; });
    if (launch != own.last_launches.end() && launch->second <= last &&
        !evidence_.groups[group].has_messages) {
      one.last_made = std::max(one.last_made, launch->second);
      one.is_exact = !own.is_on_host;  // Some gloo releases count from 0 here.
    }
    if (!one.is_exact) one.last_made = std::max(one.last_made, last_ended);
  }
}

/// The number of the group's first collective that may not have finished everywhere.
std::int64_t StoppedJob::first_open(std::uint32_t group) {
  const std::vector<Member>& members = members_[group];
  if (members.empty()) return 0;
  const auto [least, most] = std::ranges::minmax_element(members, {}, &Member::last_made);
  std::int64_t first = least->last_made + 1;
  std::int64_t first_in_all_rings = 0;
  std::optional<std::int64_t> finished_mismatch;
  std::unordered_map<std::int64_t, const Entry*> seen;
  for (const Member& one : members) {
    for (const std::uint32_t index : one.entries) {
      const Entry& own = entry({one.rank, index});
      if (own.state > EntryState::kUnknown) first = std::min(first, own.number);
      const Entry*& other = seen.try_emplace(own.number, &own).first->second;
      if (other->signature == own.signature) continue;
      const calls::Arguments& theirs = evidence_.signatures[other->signature].arguments;
      if (!theirs.is_stated) other = &own;
      if (!disagreement(theirs, evidence_.signatures[own.signature].arguments)) continue;
      const bool have_finished =
          own.state == EntryState::kFinished && other->state == EntryState::kFinished;
      if (have_finished && own.number < most->last_made) {
        finished_mismatch = own.number;
      } else {
        first = std::min(first, own.number);
      }
    }
    if (dumps_[one.rank]->is_launches_only && !one.entries.empty())
      first_in_all_rings = std::max(first_in_all_rings, entry({one.rank, one.entries[0]}).number);
  }
  if (finished_mismatch) {
    model::add_warning(
        evidence_.warnings, "finished_mismatch",
        fmt::format("the members of group {} made different calls as #{}. They finished, but their "
                    "results may be wrong",
                    model::printable(evidence_.groups[group].name), *finished_mismatch));
  }
  // Launches that all agree may yet be in an order that never finishes.
  return first_in_all_rings > 0 ? std::min(first, first_in_all_rings) : first;
}

/// By rank: a member of its last call may have left no dump, and no member has gone on from it.
std::vector<bool> StoppedJob::may_wait_for_silent_rank() const {
  std::vector<bool> may_wait(rank_count());
  if (std::ssize(evidence_.dumps) == rank_count()) return may_wait;
  std::map<std::pair<std::uint32_t, std::int64_t>, bool> known;
  for (const calls::Dump& own : evidence_.dumps) {
    if (own.entries.empty()) continue;
    const Entry& last = own.entries.back();
    if (last.is_message) {
      may_wait[own.rank] =
          dumps_[peer({own.rank, static_cast<std::uint32_t>(own.entries.size() - 1)})] == nullptr;
      continue;
    }
    const auto [found, is_new] = known.try_emplace({last.group, last.number});
    const calls::DumpedGroup& in = evidence_.groups[last.group];
    if (is_new && (in.is_partial || members_[last.group].size() < in.members.size())) {
      found->second = std::ranges::none_of(members_[last.group], [&](const Member& one) {
        const std::optional<CallId> theirs = find(one, last.number);
        return theirs && theirs->index + 1 < dumps_[one.rank]->entries.size() &&
               dumps_[one.rank]->is_on_host;
      });
    }
    may_wait[own.rank] = found->second;
  }
  return may_wait;
}

void StoppedJob::settle_states(const std::vector<CallId>& never_finishes) {
  std::set<std::pair<std::uint32_t, std::int64_t>> open;  // Unfinished on some GPU.
  for (const calls::Dump& own : evidence_.dumps) {
    for (const Entry& one : own.entries) {
      if (one.state > EntryState::kUnknown && !one.is_message && !own.is_on_host)
        open.emplace(one.group, one.number);
    }
  }
  for (const CallId id : never_finishes) {
    Entry& one = dumps_[id.rank]->entries[id.index];
    if (one.state == EntryState::kUnknown) one.state = EntryState::kQueued;
  }
  const std::vector<bool> may_wait = may_wait_for_silent_rank();
  const bool has_timed_out = std::ranges::any_of(evidence_.dumps, &calls::Dump::has_timed_out);
  bool has_guessed = false;
  for (calls::Dump& own : evidence_.dumps) {
    const bool was_aborted = has_timed_out && !own.is_on_host && !own.is_launches_only;
    for (auto one = own.entries.rbegin();
         was_aborted && one != own.entries.rend() && one->state != EntryState::kFinished; ++one)
      one->state = std::max(one->state, EntryState::kQueued);

    for (Entry& one : own.entries) {
      if (one.state != EntryState::kUnknown) continue;
      const bool is_last = &one == &own.entries.back();
      const bool is_open = (is_last && may_wait[own.rank]) ||
                           (!one.is_message && open.contains({one.group, one.number}));
      one.state = is_open ? EntryState::kQueued : EntryState::kFinished;
      has_guessed |= is_last && !is_open;
    }
  }
  if (has_guessed && never_finishes.empty()) {
    model::add_warning(
        evidence_.warnings, "states_unknown",
        "these dumps show a call that timed out like one that finished. Calls that all "
        "members made alike are taken to have finished");
  }
}

}  // namespace weft::hang
