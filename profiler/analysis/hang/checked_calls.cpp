#include "profiler/analysis/hang/checked_calls.h"

#include <algorithm>
#include <map>
#include <set>

namespace weft::hang {
namespace {

class CallLister {
 public:
  CallLister(const StoppedJob& job, const std::vector<std::int64_t>& firsts)
      : job_(job), turns_(firsts.size()), origins_(job.rank_count()) {
    listed_.ranks.resize(job.rank_count());
    std::vector<std::vector<std::uint32_t>> own_groups(job.rank_count());
    for (std::uint32_t group = 0; group < firsts.size(); ++group) {
      listed_.groups.push_back(job.evidence().groups[group].members);
      list_turns(group, firsts[group]);
      if (turns_[group].empty()) continue;
      for (const Member& member : job.members(group)) own_groups[member.rank].push_back(group);
    }
    for (const calls::Dump& dump : job.evidence().dumps) list_calls(dump, own_groups[dump.rank]);
  }

  const calls::Job& listed() const { return listed_; }
  /// The index is kNoIndex for a stand-in.
  CallId origin(CallId id) const { return {id.rank, origins_[id.rank][id.index]}; }

 private:
  void list_turns(std::uint32_t group, std::int64_t first) {
    std::set<std::int64_t> numbers;
    std::size_t longest = 0;
    for (const Member& member : job_.members(group)) {
      longest = std::max(longest, member.entries.size());
      for (auto at = member.entries.rbegin(); at != member.entries.rend(); ++at) {
        const std::int64_t number = job_.entry({member.rank, *at}).number;
        if (number < first) break;
        numbers.insert(number);
      }
    }
    turns_[group].assign(numbers.begin(), numbers.end());
    // Rings that do not overlap would need stand-ins without bound.
    turns_[group].resize(std::min(numbers.size(), 2 * longest));
  }

  void add(int rank, std::uint32_t group, std::uint32_t index) {
    const bool is_stand_in = index == calls::kNoIndex;
    const std::uint32_t signature = is_stand_in ? index : job_.entry({rank, index}).signature;
    const auto [place, is_new] =
        arguments_.try_emplace({group, signature}, listed_.arguments.size());
    if (is_new) {
      listed_.arguments.push_back(is_stand_in ? calls::Arguments{.is_stated = false}
                                              : job_.signature({rank, index}).arguments);
      listed_.arguments.back().group = group;
    }
    std::vector<calls::ListedCall>& own = listed_.ranks[rank].value();
    // Without states, the order on the GPU is all that shows a deadlock.
    const bool blocks =
        !is_stand_in && job_.dump(rank)->is_launches_only && !job_.entry({rank, index}).is_message;
    own.push_back(
        {place->second, blocks ? static_cast<std::uint32_t>(own.size() + 1) : calls::kUnknownWait});
    origins_[rank].push_back(index);
  }

  /// Messages pair up by their turn: from the first ever, or else from the first unfinished.
  bool is_listed_message(CallId id) const {
    if (job_.entry(id).state > calls::EntryState::kUnknown && !has_unknown_states(id.rank))
      return true;
    return has_unknown_states(id.rank) && has_unknown_states(job_.peer(id));
  }

  bool has_unknown_states(int rank) const {
    const calls::Dump* dump = job_.dump(rank);
    return dump != nullptr && dump->is_launches_only && dump->is_complete;
  }

  void list_calls(const calls::Dump& dump, const std::vector<std::uint32_t>& groups) {
    listed_.ranks[dump.rank].emplace();
    std::map<std::uint32_t, std::size_t> next_turns;
    const auto fill_up_to = [&](std::uint32_t group, std::int64_t number) -> std::size_t& {
      std::size_t& next = next_turns[group];
      for (; next < turns_[group].size() && turns_[group][next] <= number; ++next)
        add(dump.rank, group, calls::kNoIndex);
      return next;
    };
    for (std::uint32_t index = 0; index < dump.entries.size(); ++index) {
      const calls::Entry& entry = dump.entries[index];
      const std::vector<std::int64_t>& turns = turns_[entry.group];
      if (entry.is_message) {
        if (is_listed_message({dump.rank, index})) add(dump.rank, entry.group, index);
      } else if (!turns.empty() && entry.number >= turns.front() && entry.number <= turns.back()) {
        ++fill_up_to(entry.group, entry.number - 1);
        add(dump.rank, entry.group, index);
      }
    }
    for (const std::uint32_t group : groups)
      fill_up_to(group, job_.member(group, dump.rank)->last_made);
  }

  const StoppedJob& job_;
  calls::Job listed_;
  std::vector<std::vector<std::int64_t>>
      turns_;  // By group: the numbers of the listed collectives.
  std::vector<std::vector<std::uint32_t>> origins_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> arguments_;
};

}  // namespace

CheckedCalls check_calls(const StoppedJob& job, const std::vector<std::int64_t>& firsts) {
  const CallLister lister(job, firsts);
  calls::Checked checked = calls::check(lister.listed());
  CheckedCalls result;
  for (calls::Fault& fault : checked.faults) {
    if (fault.majority.empty()) continue;
    for (CallId& id : fault.calls) id = lister.origin(id);
    for (CallId& id : fault.majority) id = lister.origin(id);
    result.mismatches.push_back(
        {fault.kind, std::move(fault.calls), std::move(fault.majority), fault.is_tie});
  }
  for (const calls::Dump& dump : job.evidence().dumps) {
    const calls::Progress& progress = checked.ranks[dump.rank];
    std::vector<bool> finishes(progress.matches.size());
    for (const std::uint32_t index : progress.finished) finishes[index] = true;
    for (std::uint32_t index = 0; index < finishes.size(); ++index) {
      const CallId id = lister.origin({dump.rank, index});
      if (!finishes[index] && id.index != calls::kNoIndex) result.never_finishes.push_back(id);
    }
  }
  return result;
}

}  // namespace weft::hang
