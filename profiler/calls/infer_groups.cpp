#include "profiler/calls/infer_groups.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

namespace weft::calls {
namespace {

/// Bounds the search for a call among those that a member has yet to reach.
constexpr std::size_t kCallsLookedAhead = 8;
constexpr std::size_t kWorkersPerGroup = 2;  // gloo's default.

bool could_be_one_call(const UngroupedCall& a, const UngroupedCall& b) {
  return a.op == b.op && a.dtype == b.dtype && a.peer == b.peer &&
         (traits(a.op).sizes_differ || a.elems == b.elems) &&
         (!traits(a.op).synchronises || (a.start_ns <= b.end_ns && b.start_ns <= a.end_ns));
}

class GroupFinder {
 public:
  GroupFinder(const std::vector<std::vector<int>>& groups, std::vector<UngroupedRank>& ranks) {
    std::map<int, Rank*> by_number;
    ranks_.reserve(ranks.size());
    for (UngroupedRank& given : ranks) {
      Rank& rank = ranks_.emplace_back(Rank{given.rank});
      by_number.emplace(rank.number, &rank);
      for (UngroupedCall& call : given.calls)
        (traits(call.op).is_message ? rank.messages : rank.collectives).push_back(&call);
    }
    std::map<std::vector<int>, std::size_t> places;
    for (std::uint32_t index = 0; index < groups.size(); ++index) {
      const auto [place, is_new] = places.try_emplace(groups[index], groups_.size());
      if (is_new) groups_.push_back({groups[index]});
      groups_[place->second].indices.push_back(index);
    }
    std::ranges::stable_sort(groups_, std::greater(), [](auto& one) { return one.ranks.size(); });
    for (Group& group : groups_) {
      for (const int number : group.ranks) {
        Rank* rank = by_number[number];
        if (rank == nullptr || (!rank->groups.empty() && rank->groups.back() == &group)) continue;
        group.members.push_back(rank);
        rank->groups.push_back(&group);
      }
    }
  }

  void find() {
    while (run_ready_groups() || skip_unmatched_calls()) {
    }
    place_messages();
    for (const Rank& rank : ranks_) settle_by_thread(rank);
  }

 private:
  struct Rank;

  /// Only threads tell groups with the same members apart, so until then they are one.
  struct Group {
    std::vector<int> ranks;
    std::vector<std::uint32_t> indices;
    std::vector<Rank*> members;  // Those that are present.
    bool is_ready = false;
  };

  struct Rank {
    int number = 0;
    std::vector<const Group*> groups;  // The largest first.
    std::vector<UngroupedCall*> collectives;
    std::vector<UngroupedCall*> messages;
    std::size_t next = 0;
    /// By thread and group: how often that group was ready for a call of that thread.
    std::map<std::int64_t, std::map<const Group*, int>> votes;

    std::size_t remaining() const { return collectives.size() - next; }
    UngroupedCall& upcoming(std::size_t ahead = 0) const { return *collectives[next + ahead]; }
  };

  static bool all_will_call(const Group& group, const UngroupedCall& call, std::size_t within) {
    return std::ranges::all_of(group.members, [&](const Rank* rank) {
      for (std::size_t ahead = 0; ahead < std::min(within, rank->remaining()); ++ahead) {
        if (could_be_one_call(call, rank->upcoming(ahead))) return true;
      }
      return false;
    });
  }

  /// Its members may just be the first to reach a call of a larger group.
  static bool may_be_early(const Group& group) {
    const Rank& first = *group.members[0];
    return std::ranges::any_of(first.groups, [&](const Group* other) {
      return other->members.size() > group.members.size() &&
             all_will_call(*other, first.upcoming(), kCallsLookedAhead);
    });
  }

  bool run_ready_groups() {
    std::vector<const Group*> chosen;
    const Group* furthest_behind = nullptr;
    const auto left = [](const Group& group) { return group.members[0]->remaining(); };
    for (Group& group : groups_) {
      group.is_ready = group.members.size() > 1 && left(group) > 0 &&
                       all_will_call(group, group.members[0]->upcoming(), 1);
      if (!group.is_ready) continue;
      if (!may_be_early(group)) chosen.push_back(&group);
      if (furthest_behind == nullptr || left(group) > left(*furthest_behind))
        furthest_behind = &group;
    }
    if (furthest_behind == nullptr) return false;
    if (chosen.empty()) chosen.push_back(furthest_behind);
    std::vector<bool> moved(ranks_.size());
    const auto has_moved = [&](const Rank* rank) { return moved[rank - ranks_.data()]; };
    for (const Group* group : chosen) {
      if (std::ranges::any_of(group->members, has_moved)) continue;
      for (Rank* rank : group->members) {
        has_moved(rank) = true;
        UngroupedCall& call = *rank->collectives[rank->next++];
        call.group = group->indices[0];
        for (const Group* own : rank->groups) {
          if (call.thread && own->is_ready) ++rank->votes[*call.thread][own];
        }
      }
    }
    return true;
  }

  /// The group that a call with no partner must have used, if only one could have.
  static std::uint32_t only_possible_group(const Rank& rank) {
    std::vector<std::uint32_t> possible;
    for (const Group* group : rank.groups) {
      if (rank.groups.size() == 1 || group->members.size() == 1)
        possible.insert(possible.end(), group->indices.begin(), group->indices.end());
    }
    return possible.size() == 1 ? possible[0] : kNoIndex;
  }

  /// Nothing can run, so the ranks that are furthest behind have calls whose partners are unseen.
  bool skip_unmatched_calls() {
    const auto is_behind = [](const Rank& a, const Rank& b) {
      if (a.upcoming().end_ns) return a.upcoming().end_ns < b.upcoming().start_ns;
      return a.remaining() > b.remaining();
    };
    Rank* first = nullptr;
    for (Rank& rank : ranks_) {
      if (rank.remaining() > 0 && (first == nullptr || is_behind(rank, *first))) first = &rank;
    }
    if (first == nullptr) return false;
    std::vector<Rank*> skipping = {first};
    for (Rank& rank : ranks_) {
      if (&rank != first && rank.remaining() > 0 && !is_behind(*first, rank) &&
          could_be_one_call(first->upcoming(), rank.upcoming())) {
        skipping.push_back(&rank);
      }
    }
    for (Rank* rank : skipping) rank->collectives[rank->next++]->group = only_possible_group(*rank);
    return true;
  }

  static void settle_by_thread(const Rank& rank) {
    std::map<std::optional<std::int64_t>, std::uint32_t> served;
    std::map<const Group*, std::size_t> workers;
    // Thread ids rise in the order in which the groups were made, which breaks ties.
    for (const auto& [thread, votes] : rank.votes) {
      const Group* best = std::ranges::max_element(votes, {}, [&](const auto& vote) {
                            const std::vector<std::uint32_t>& indices = vote.first->indices;
                            const bool lacks =
                                workers[vote.first] < kWorkersPerGroup * indices.size();
                            return std::tuple(vote.second, lacks, kNoIndex - indices[0]);
                          })->first;
      const std::size_t next = workers[best]++ / kWorkersPerGroup;
      served[thread] = best->indices[next < best->indices.size() ? next : 0];
    }
    for (UngroupedCall* call : rank.collectives) {
      if (served.contains(call->thread)) call->group = served[call->thread];
    }
  }

  /// A message is in the largest group in which its peer has the other half.
  void place_messages() {
    std::set<std::tuple<int, bool, std::optional<std::int64_t>, std::optional<std::int64_t>>>
        halves;
    for (const Rank& rank : ranks_) {
      for (const UngroupedCall* call : rank.messages)
        halves.emplace(rank.number, call->op == Op::kSend, call->peer, call->elems);
    }
    for (const Rank& rank : ranks_) {
      for (UngroupedCall* call : rank.messages) {
        const auto found = std::ranges::find_if(rank.groups, [&](const Group* group) {
          if (rank.groups.size() == 1) return true;
          return call->peer >= 0 && call->peer < std::ssize(group->ranks) &&
                 halves.contains({group->ranks[*call->peer], call->op != Op::kSend,
                                  position_in(group->ranks, rank.number), call->elems});
        });
        if (found != rank.groups.end()) call->group = (*found)->indices[0];
      }
    }
  }

  std::vector<Rank> ranks_;
  std::vector<Group> groups_;  // The largest first.
};

}  // namespace

void infer_groups(const std::vector<std::vector<int>>& groups, std::vector<UngroupedRank>& ranks) {
  GroupFinder(groups, ranks).find();
}

}  // namespace weft::calls
