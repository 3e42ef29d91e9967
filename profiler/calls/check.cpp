// A series is the collectives of one group, or the messages from one member to another. The n-th
// calls of its members are one match, and are compared. The job is then run with every call
// blocking. Only when all ranks are stuck do they go on past calls that were asynchronous. Those
// that are stuck even so wait for a fault, or for each other.

#include "profiler/calls/check.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

namespace weft::calls {
namespace {

struct SeriesMember {
  int rank = 0;
  bool is_judged = true;  ///< Not if it is missing, or has been reported.
  std::vector<std::uint32_t> calls;
};

using Series = std::vector<SeriesMember>;

struct Match {
  const Series* series = nullptr;
  std::uint32_t turn = 0;
  std::uint32_t awaited =
      0;  ///< Members yet to arrive. A faulty match has one more, so never ends.
};

class Checker {
 public:
  explicit Checker(const Job& job) : job_(job), states_(job.ranks.size()) {}

  Checked check() && {
    checked_.ranks.resize(job_.ranks.size());
    for (int rank = 0; rank < std::ssize(job_.ranks); ++rank) {
      if (job_.ranks[rank]) sort_into_series(rank);
    }
    for (auto& entry : series_) match_in_order(entry.second);
    std::ranges::stable_sort(checked_.faults, {}, [](auto& one) { return one.calls[0].index; });
    run_job();
    for (int rank = 0; rank < std::ssize(job_.ranks); ++rank) find_circles_from(rank);
    return std::move(checked_);
  }

 private:
  /// The group, and for messages the sender and the receiver.
  using SeriesKey = std::tuple<std::uint32_t, int, int>;

  struct RankState {
    std::uint32_t next = 0;
    std::optional<std::uint32_t> blocking;
    std::set<std::pair<std::uint32_t, std::uint32_t>> passed;  // Unfinished: their wait, and call.
  };

  const ListedCall& call(CallId id) const { return (*job_.ranks[id.rank])[id.index]; }
  const Arguments& arguments(CallId id) const { return job_.arguments[call(id).arguments]; }
  std::uint32_t latest_wait(CallId id) const {
    return call(id).wait_before == kUnknownWait ? kNoIndex : call(id).wait_before;
  }

  void sort_into_series(int rank) {
    const std::size_t count = job_.ranks[rank]->size();
    std::map<std::pair<SeriesKey, bool>, SeriesMember*> known;
    for (std::uint32_t index = 0; index < count; ++index) {
      const Arguments& own = arguments({rank, index});
      const std::vector<int>& group = job_.groups[own.group];
      const bool is_message = traits(own.op).is_message;
      const bool sends = own.op == Op::kSend;
      const int peer = is_message ? group[own.peer.value_or(0)] : -1;
      const SeriesKey key{own.group, sends ? rank : peer, sends || !is_message ? peer : rank};
      SeriesMember*& member = known[{key, sends}];
      if (member == nullptr) {
        Series& series = series_[key];
        if (series.empty()) {
          for (int one : is_message ? std::vector{get<1>(key), get<2>(key)} : group)
            series.push_back({one, job_.ranks[one].has_value()});
        }
        member = &series[is_message ? (sends ? 0 : 1) : position_in(group, rank).value()];
      }
      member->calls.push_back(index);
    }
    checked_.ranks[rank].matches.resize(count);
    checked_.ranks[rank].was_passed.resize(count);
    runnable_.push_back(rank);
  }

  void match_in_order(Series& series) {
    for (std::uint32_t turn = 0;; ++turn) {
      Match match{&series, turn};
      std::vector<CallId> present;
      std::vector<int> absent;
      bool is_made = false;
      for (const SeriesMember& member : series) {
        if (job_.ranks[member.rank]) ++match.awaited;
        if (turn < member.calls.size()) {
          is_made = true;
          checked_.ranks[member.rank].matches[member.calls[turn]] = matches_.size();
          const CallId id{member.rank, member.calls[turn]};
          if (member.is_judged && arguments(id).is_stated) present.push_back(id);
        } else if (member.is_judged) {
          absent.push_back(member.rank);
        }
      }
      if (!is_made) return;
      const std::size_t known = checked_.faults.size();
      if (!present.empty()) compare(series, turn, present, std::move(absent));
      if (checked_.faults.size() > known) ++match.awaited;
      matches_.push_back(match);
    }
  }

  /// The ranks that it casts doubt on are judged no further in this series.
  void report(Series& series, Fault fault) {
    std::set<int> ranks(fault.absent.begin(), fault.absent.end());
    for (const CallId id : fault.calls) {
      if (fault.absent.empty()) ranks.insert(id.rank);
    }
    for (const CallId id : fault.majority) {
      if (fault.is_tie) ranks.insert(id.rank);
    }
    for (SeriesMember& member : series) member.is_judged &= !ranks.contains(member.rank);
    checked_.faults.push_back(std::move(fault));
  }

  void compare(Series& series, std::uint32_t turn, const std::vector<CallId>& present,
               std::vector<int> absent) {
    const Arguments& first = arguments(present[0]);
    if (!absent.empty()) {
      const auto kind =
          traits(first.op).is_message ? FaultKind::kUnmatchedMessage : FaultKind::kNeverJoined;
      report(series, {.kind = kind, .calls = present, .absent = std::move(absent)});
    }
    std::vector<std::vector<CallId>> sides;
    for (const CallId id : present) {
      const auto side = std::ranges::find_if(sides, [&](const std::vector<CallId>& one) {
        return call(one[0]).arguments == call(id).arguments ||
               !disagreement(arguments(one[0]), arguments(id));
      });
      (side == sides.end() ? sides.emplace_back() : *side).push_back(id);
    }
    std::ranges::stable_sort(sides, std::greater(), &std::vector<CallId>::size);
    for (std::size_t side = 1; side < sides.size(); ++side) {
      const auto kind = disagreement(arguments(sides[0][0]), arguments(sides[side][0]));
      report(series, {kind.value(), sides[side], sides[0], sides[side].size() == sides[0].size()});
    }
    if (traits(arguments(sides[0][0]).op).sizes_differ) compare_splits(series, turn);
  }

  /// Of two members whose splits conflict, the one with more such conflicts is at fault.
  void compare_splits(Series& series, std::uint32_t turn) {
    const auto id_of = [&](std::size_t at) {
      return CallId{series[at].rank, series[at].calls[turn]};
    };
    std::vector<std::pair<std::size_t, const Arguments*>> stated;
    for (std::size_t at = 0; at < series.size(); ++at) {
      if (!series[at].is_judged) continue;
      const Arguments& own = arguments(id_of(at));
      if (own.in_splits.size() == series.size() && own.out_splits.size() == series.size())
        stated.emplace_back(at, &own);
    }
    std::vector<std::pair<std::size_t, std::size_t>> conflicts;
    std::map<std::size_t, int> counts;
    for (const auto& [from, sender] : stated) {
      for (const auto& [to, receiver] : stated) {
        if (sender->in_splits[to] == receiver->out_splits[from]) continue;
        conflicts.emplace_back(from, to);
        ++counts[from];
        ++counts[to];
      }
    }
    for (auto [right, wrong] : conflicts) {
      if (!series[right].is_judged || !series[wrong].is_judged) continue;
      if (counts[right] > counts[wrong]) std::swap(right, wrong);
      report(series,
             {FaultKind::kSplits, {id_of(wrong)}, {id_of(right)}, counts[right] == counts[wrong]});
    }
  }

  void run_job() {
    while (!runnable_.empty()) {
      std::set<int> stopped;
      while (!runnable_.empty()) {
        const int rank = runnable_.back();
        runnable_.pop_back();
        while (!awaited_call(rank) && !has_issued_all(rank)) issue(rank);
        if (can_pass(rank)) stopped.insert(rank);
      }
      for (const int rank : stopped) {
        if (!can_pass(rank)) continue;
        const std::uint32_t index = std::exchange(states_[rank].blocking, std::nullopt).value();
        checked_.ranks[rank].was_passed[index] = true;
        states_[rank].passed.emplace(latest_wait({rank, index}), index);
        runnable_.push_back(rank);
      }
    }
    for (int rank = 0; rank < std::ssize(states_); ++rank)
      checked_.ranks[rank].stuck_in = awaited_call(rank);
  }

  bool has_issued_all(int rank) const { return states_[rank].next == job_.ranks[rank]->size(); }

  bool can_pass(int rank) const {
    const RankState& state = states_[rank];
    return state.blocking && !has_issued_all(rank) &&
           latest_wait({rank, *state.blocking}) > state.next;
  }

  std::optional<std::uint32_t> awaited_call(int rank) const {
    const RankState& state = states_[rank];
    const auto due = state.passed.begin();
    if (due != state.passed.end() && (due->first <= state.next || has_issued_all(rank)))
      return due->second;
    return state.blocking;
  }

  void issue(int rank) {
    states_[rank].blocking = states_[rank].next;
    Match& match = matches_[checked_.ranks[rank].matches[states_[rank].next++]];
    if (--match.awaited > 0) return;
    for (const SeriesMember& member : *match.series) {
      if (!job_.ranks[member.rank]) continue;
      const std::uint32_t index = member.calls[match.turn];
      RankState& state = states_[member.rank];
      checked_.ranks[member.rank].finished.push_back(index);
      if (state.blocking == index) state.blocking.reset();
      state.passed.erase({latest_wait({member.rank, index}), index});
      if (member.rank != rank) runnable_.push_back(member.rank);
    }
  }

  /// Depth first, from a match to those in which its late members are stuck. None is entered twice.
  void find_circles_from(int first) {
    struct Visit {
      CallId call;
      const Match* match = nullptr;
      std::size_t next_member = 0;
    };
    std::vector<Visit> path;
    const auto follow = [&](int rank) {
      const Progress& progress = checked_.ranks[rank];
      if (!progress.stuck_in) return;
      const Visit visit{{rank, *progress.stuck_in},
                        &matches_[progress.matches[*progress.stuck_in]]};
      const auto [seen, is_new] = depths_.try_emplace(visit.match, path.size());
      if (is_new) return path.push_back(visit);
      const std::size_t depth = seen->second;
      if (depth >= path.size() || path[depth].match != visit.match) return;
      Fault circle{FaultKind::kDeadlock, {visit.call}};
      for (std::size_t at = depth + 1; at < path.size(); ++at)
        circle.calls.push_back(path[at].call);
      checked_.faults.push_back(std::move(circle));
      path.resize(depth);
    };
    for (follow(first); !path.empty();) {
      const Match& match = *path.back().match;
      if (path.back().next_member == match.series->size()) {
        path.pop_back();
        continue;
      }
      const SeriesMember& member = (*match.series)[path.back().next_member++];
      if (match.turn >= member.calls.size() ||
          member.calls[match.turn] >= states_[member.rank].next)
        follow(member.rank);
    }
  }

  const Job& job_;
  Checked checked_;
  std::map<SeriesKey, Series> series_;
  std::vector<Match> matches_;
  std::vector<RankState> states_;
  std::vector<int> runnable_;
  std::map<const Match*, std::size_t> depths_;  // At which find_circles_from() entered it.
};

}  // namespace

Checked check(const Job& job) { return Checker(job).check(); }

}  // namespace weft::calls
