#include "profiler/analysis/collectives/infer_groups.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "storage/model/ops.h"

namespace weft::analysis {
namespace {

constexpr std::size_t kCallsLookedAhead = 8;
constexpr std::size_t kWorkersPerGroup = 2;  // gloo's default.

bool could_be_one_call(const PlainCall& a, const PlainCall& b) {
  if (a.op != b.op || a.dtype != b.dtype || a.peer != b.peer) return false;
  if (!traits(a.op).sizes_differ && a.elems != b.elems) return false;
  if (!a.time || !b.time || !traits(a.op).synchronises) return true;
  return a.time->start_ns <= b.time->end_ns && b.time->start_ns <= a.time->end_ns;
}

class GroupPlay {
 public:
  GroupPlay(const std::vector<ProcessGroup>& groups, const std::vector<PlainRank>& ranks)
      : groups_(groups),
        ranks_(ranks),
        players_(ranks.size()),
        members_(groups.size()),
        alike_(groups.size()) {
    for (std::uint32_t index = 0; index < ranks.size(); ++index) {
      indices_.emplace(ranks[index].rank, index);
      const std::vector<PlainCall>& calls = ranks[index].calls;
      players_[index].answers.assign(calls.size(), kNoIndex);
      for (std::size_t call = 0; call < calls.size(); ++call) {
        if (!traits(calls[call].op).is_message) players_[index].collectives.push_back(call);
      }
    }
    std::map<std::vector<int>, std::uint32_t> firsts;
    for (std::uint32_t group = 0; group < groups.size(); ++group) {
      const auto [first, is_new] = firsts.try_emplace(groups[group].ranks, group);
      if (is_new) largest_first_.push_back(group);
      alike_[first->second].push_back(group);
    }
    std::stable_sort(largest_first_.begin(), largest_first_.end(), [&](auto a, auto b) {
      return groups[a].ranks.size() > groups[b].ranks.size();
    });
    for (const std::uint32_t group : largest_first_) enrol(group);
  }

  std::vector<std::vector<std::uint32_t>> play() && {
    while (run_ready_groups() || skip_unmatched_calls()) {
    }
    place_messages();
    std::vector<std::vector<std::uint32_t>> answers;
    for (std::uint32_t index = 0; index < players_.size(); ++index) {
      settle_by_thread(index);
      answers.push_back(std::move(players_[index].answers));
    }
    return answers;
  }

 private:
  struct Player {
    std::vector<std::uint32_t> groups;  // The largest first.
    std::vector<int> positions;         // Its place in each.
    std::vector<std::size_t> collectives;
    std::size_t next = 0;
    std::vector<std::uint32_t> answers;
    std::map<std::int64_t, std::map<std::uint32_t, int>> votes;  // By thread and group.

    std::size_t remaining() const { return collectives.size() - next; }
  };

  void enrol(std::uint32_t group) {
    const std::vector<int>& ranks = groups_[group].ranks;
    for (int position = 0; position < std::ssize(ranks); ++position) {
      const auto found = indices_.find(ranks[position]);
      if (found == indices_.end()) continue;
      Player& player = players_[found->second];
      if (!player.groups.empty() && player.groups.back() == group) continue;
      members_[group].push_back(found->second);
      player.groups.push_back(group);
      player.positions.push_back(position);
    }
  }

  const PlainCall& upcoming(std::uint32_t index, std::size_t ahead = 0) const {
    return ranks_[index].calls[players_[index].collectives[players_[index].next + ahead]];
  }

  bool all_will_call(std::uint32_t group, const PlainCall& call, std::size_t within) const {
    return std::all_of(members_[group].begin(), members_[group].end(), [&](std::uint32_t index) {
      for (std::size_t ahead = 0; ahead < std::min(within, players_[index].remaining()); ++ahead) {
        if (could_be_one_call(call, upcoming(index, ahead))) return true;
      }
      return false;
    });
  }

  bool is_ready(std::uint32_t group) const {
    const std::vector<std::uint32_t>& members = members_[group];
    return members.size() > 1 && players_[members[0]].remaining() > 0 &&
           all_will_call(group, upcoming(members[0]), 1);
  }

  /// Its members may just be the first to reach a call of a larger group.
  bool may_be_early(std::uint32_t group) const {
    const std::uint32_t first = members_[group][0];
    return std::any_of(players_[first].groups.begin(), players_[first].groups.end(),
                       [&](auto other) {
                         return members_[other].size() > members_[group].size() &&
                                all_will_call(other, upcoming(first), kCallsLookedAhead);
                       });
  }

  bool run_ready_groups() {
    std::vector<bool> ready(groups_.size());
    std::vector<std::uint32_t> chosen;
    std::optional<std::uint32_t> furthest_behind;
    const auto left = [&](std::uint32_t group) { return players_[members_[group][0]].remaining(); };
    for (const std::uint32_t group : largest_first_) {
      ready[group] = is_ready(group);
      if (!ready[group]) continue;
      if (!may_be_early(group)) chosen.push_back(group);
      if (!furthest_behind || left(group) > left(*furthest_behind)) furthest_behind = group;
    }
    if (!furthest_behind) return false;
    if (chosen.empty()) chosen.push_back(*furthest_behind);
    std::vector<bool> moved(players_.size());
    for (const std::uint32_t group : chosen) {
      const std::vector<std::uint32_t>& members = members_[group];
      if (std::any_of(members.begin(), members.end(), [&](auto one) { return moved[one]; }))
        continue;
      for (const std::uint32_t index : members) {
        moved[index] = true;
        vote(index, ready);
        advance(index, group);
      }
    }
    return true;
  }

  void vote(std::uint32_t index, const std::vector<bool>& ready) {
    const auto thread = upcoming(index).thread;
    for (const std::uint32_t group : players_[index].groups) {
      if (thread && ready[group]) ++players_[index].votes[*thread][group];
    }
  }

  void advance(std::uint32_t index, std::uint32_t group) {
    Player& player = players_[index];
    player.answers[player.collectives[player.next++]] = group;
  }

  /// The group that a call with no partner must have used, if only one could have.
  std::uint32_t only_possible_group(const Player& player) const {
    const auto if_unique = [&](std::uint32_t group) {
      return alike_[group].size() == 1 ? group : kNoIndex;
    };
    if (player.groups.size() == 1) return if_unique(player.groups[0]);
    const auto is_alone = [&](std::uint32_t group) { return members_[group].size() == 1; };
    if (std::count_if(player.groups.begin(), player.groups.end(), is_alone) != 1) return kNoIndex;
    return if_unique(*std::find_if(player.groups.begin(), player.groups.end(), is_alone));
  }

  /// Nothing can run, so the ranks that are furthest behind have calls whose partners are unseen.
  bool skip_unmatched_calls() {
    std::optional<std::uint32_t> first;
    const auto is_behind = [&](std::uint32_t a, std::uint32_t b) {
      const auto& own = upcoming(a).time;
      const auto& other = upcoming(b).time;
      if (own && other) return own->end_ns < other->start_ns;
      return players_[a].remaining() > players_[b].remaining();
    };
    for (std::uint32_t index = 0; index < players_.size(); ++index) {
      if (players_[index].remaining() > 0 && (!first || is_behind(index, *first))) first = index;
    }
    if (!first) return false;
    std::vector<std::uint32_t> skipping;
    for (std::uint32_t index = 0; index < players_.size(); ++index) {
      if (players_[index].remaining() > 0 && !is_behind(*first, index) &&
          could_be_one_call(upcoming(*first), upcoming(index))) {
        skipping.push_back(index);
      }
    }
    if (skipping.empty()) skipping.push_back(*first);
    for (const std::uint32_t index : skipping) advance(index, only_possible_group(players_[index]));
    return true;
  }

  void settle_by_thread(std::uint32_t index) {
    Player& player = players_[index];
    std::map<std::int64_t, std::uint32_t> served;
    std::map<std::uint32_t, std::size_t> workers;
    // Thread ids rise in the order in which the groups were made, which breaks ties.
    for (const auto& [thread, votes] : player.votes) {
      const auto merit = [&](const auto& vote) {
        return std::pair(vote.second,
                         workers[vote.first] < kWorkersPerGroup * alike_[vote.first].size());
      };
      const auto best = std::max_element(votes.begin(), votes.end(),
                                         [&](auto& a, auto& b) { return merit(a) < merit(b); });
      const std::vector<std::uint32_t>& alike = alike_[best->first];
      const std::size_t next = workers[best->first]++ / kWorkersPerGroup;
      served[thread] = alike[next < alike.size() ? next : 0];
    }
    for (const std::size_t call : player.collectives) {
      const auto thread = ranks_[index].calls[call].thread;
      if (thread && served.contains(*thread)) player.answers[call] = served[*thread];
    }
  }

  /// A message is in the largest group in which its peer has the other half.
  void place_messages() {
    using Half = std::tuple<int, bool, std::optional<int>, std::optional<std::int64_t>>;
    std::set<Half> halves;
    for (const PlainRank& rank : ranks_) {
      for (const PlainCall& call : rank.calls) {
        if (traits(call.op).is_message)
          halves.emplace(rank.rank, call.op == Op::kSend, call.peer, call.elems);
      }
    }
    for (std::uint32_t index = 0; index < players_.size(); ++index) {
      Player& player = players_[index];
      for (std::size_t at = 0; at < player.answers.size(); ++at) {
        const PlainCall& call = ranks_[index].calls[at];
        if (!traits(call.op).is_message) continue;
        if (player.groups.size() == 1) player.answers[at] = player.groups[0];
        for (std::size_t own = 0; own < player.groups.size() && call.peer >= 0; ++own) {
          const std::vector<int>& members = groups_[player.groups[own]].ranks;
          if (*call.peer >= std::ssize(members) ||
              !halves.contains(
                  {members[*call.peer], call.op != Op::kSend, player.positions[own], call.elems})) {
            continue;
          }
          player.answers[at] = player.groups[own];
          break;
        }
      }
    }
  }

  const std::vector<ProcessGroup>& groups_;
  const std::vector<PlainRank>& ranks_;
  std::map<int, std::uint32_t> indices_;
  std::vector<Player> players_;
  std::vector<std::vector<std::uint32_t>> members_;  // Those of each group that are present.
  // Only threads tell groups with the same members apart, so the first plays for them all.
  std::vector<std::vector<std::uint32_t>> alike_;
  std::vector<std::uint32_t> largest_first_;
};

}  // namespace

std::vector<std::vector<std::uint32_t>> infer_groups(const std::vector<ProcessGroup>& groups,
                                                     const std::vector<PlainRank>& ranks) {
  return GroupPlay(groups, ranks).play();
}

}  // namespace weft::analysis
