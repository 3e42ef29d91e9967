#include "profiler/calls/check.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>
#include <tuple>

namespace weft::calls {
namespace {

/// A fault's kind, and the ranks that it names.
using Named = std::pair<FaultKind, std::set<int>>;

std::multiset<Named> named_in(const Checked& checked) {
  std::multiset<Named> named;
  for (const Fault& fault : checked.faults) {
    std::set<int> ranks(fault.absent.begin(), fault.absent.end());
    if (ranks.empty()) {
      for (const CallId id : fault.calls) ranks.insert(id.rank);
    }
    if (fault.is_tie) {
      for (const CallId id : fault.majority) ranks.insert(id.rank);
    }
    named.emplace(fault.kind, ranks);
  }
  return named;
}

Arguments sum_of(std::int64_t elements, std::uint32_t group = 0) {
  return {Op::kAllReduce, "float32", "sum", group, {}, elements, elements};
}

Arguments message_of(Op op, int peer, std::int64_t elements = 4) {
  return {op, "int8", "", 0, peer, op == Op::kSend ? elements : 0, op == Op::kSend ? 0 : elements};
}

using Lists = std::vector<std::vector<Arguments>>;

/// Every call blocks.
Job job_of(std::vector<std::vector<int>> groups, const Lists& lists) {
  Job job{std::move(groups)};
  for (const std::vector<Arguments>& list : lists) {
    std::vector<ListedCall> calls;
    for (const Arguments& call : list) {
      calls.push_back({static_cast<std::uint32_t>(job.arguments.size()),
                       static_cast<std::uint32_t>(calls.size() + 1)});
      job.arguments.push_back(call);
    }
    job.ranks.emplace_back(std::move(calls));
  }
  return job;
}

/// Sets of ranks that share no group, each with overlapping groups and with faults of its own.
class PlantedJob {
 public:
  explicit PlantedJob(unsigned seed) : random_(seed) {
    for (int part = 1 + pick(6); part > 0; --part) add_part();
  }

  std::vector<std::vector<int>> groups;
  Lists lists;
  std::multiset<Named> planted;
  std::set<int> healthy;  ///< The ranks of the parts with no fault.

 private:
  int pick(std::size_t count) { return static_cast<int>(random_() % count); }

  void add_part() {
    std::vector<int> ranks(5 + pick(12));
    std::iota(ranks.begin(), ranks.end(), static_cast<int>(lists.size()));
    lists.resize(lists.size() + ranks.size());
    first_group_ = groups.size();
    for (int group = 0; group < 5; ++group) {  // The first two hold all.
      std::ranges::shuffle(ranks, random_);
      groups.emplace_back(ranks.begin(), group < 2 ? ranks.end() : ranks.begin() + 3 + pick(3));
    }
    add_healthy_calls();
    const int fault = pick(5);
    const int rank = ranks[0];
    if (fault == 0) healthy.insert(ranks.begin(), ranks.end());
    if (fault == 1) {
      for (int culprit = pick(2); culprit < 2; ++culprit) plant_disagreement(ranks[culprit]);
    }
    if (fault == 2) {  // It makes the last call of two groups too few.
      for (const std::uint32_t group : {first_group_, first_group_ + 1}) {
        add_collective(sum_of(3, group));
        lists[rank].pop_back();
        planted.insert({FaultKind::kNeverJoined, {rank}});
      }
    }
    if (fault == 3) {
      add_message(rank, ranks[1]);
      lists[rank].pop_back();
      planted.insert({FaultKind::kUnmatchedMessage, {rank}});
    }
    if (fault == 4) plant_circle({ranks.begin(), ranks.begin() + 2 + pick(4)});
  }

  void add_collective(const Arguments& call) {
    for (const int rank : groups[call.group]) lists[rank].push_back(call);
  }

  void add_message(int from, int to) {
    const std::int64_t elements = 1 + pick(9);
    for (const auto& [op, rank, peer] : {std::tuple(Op::kSend, from, to), {Op::kRecv, to, from}}) {
      const int place = position_in(groups[first_group_], peer).value_or(-1);
      lists[rank].emplace_back(message_of(op, place, elements)).group = first_group_;
    }
  }

  void add_all_to_all(std::uint32_t group) {
    const std::vector<int>& members = groups[group];
    for (const int rank : members) {
      Arguments& call = lists[rank].emplace_back(Arguments{Op::kAllToAll, "int8", "", group});
      for (const int other : members) {
        call.in_splits.push_back(100 * rank + other);
        call.out_splits.push_back(100 * other + rank);
      }
    }
  }

  /// All ranks follow one order, so none can wait for good.
  void add_healthy_calls() {
    for (int count = pick(30); count > 0; --count) {
      const std::uint32_t group = first_group_ + pick(5);
      const int kind = pick(3);
      if (kind == 0) add_collective(sum_of(1 + pick(3), group));
      if (kind == 1) add_all_to_all(group);
      if (kind == 2) add_message(groups[group][0], groups[group][1]);
    }
  }

  void plant_disagreement(int rank) {
    const auto kind = static_cast<FaultKind>(pick(6));
    Arguments reduce = sum_of(8, first_group_);
    reduce.op = Op::kReduce;
    reduce.peer = 0;
    kind == FaultKind::kSplits ? add_all_to_all(first_group_) : add_collective(reduce);
    Arguments& own = lists[rank].back();
    if (kind == FaultKind::kOp) own.op = Op::kBroadcast;
    if (kind == FaultKind::kType) own.dtype = "float16";
    if (kind == FaultKind::kSize) own.in_elems = own.out_elems = 9;
    if (kind == FaultKind::kRoot) own.peer = 1;
    if (kind == FaultKind::kReduction) own.reduction = "max";
    for (std::int64_t& split : own.in_splits) ++split;
    planted.insert({kind, {rank}});
    add_healthy_calls();
  }

  /// Each rank calls with the next before it calls with the one before.
  void plant_circle(const std::vector<int>& ranks) {
    const std::size_t first = groups.size();
    for (std::size_t at = 0; at < ranks.size(); ++at) {
      groups.push_back({ranks[at], ranks[(at + 1) % ranks.size()]});
      lists[ranks[at]].push_back(sum_of(1, first + at));
    }
    for (std::size_t at = 0; at < ranks.size(); ++at)
      lists[ranks[(at + 1) % ranks.size()]].push_back(sum_of(1, first + at));
    planted.insert({FaultKind::kDeadlock, {ranks.begin(), ranks.end()}});
    add_healthy_calls();
  }

  std::mt19937 random_;
  std::uint32_t first_group_ = 0;
};

TEST_CASE("the faults of a random job are exactly those that were planted") {
  std::set<FaultKind> kinds;
  std::size_t most_at_once = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    const PlantedJob job(seed);
    const Checked checked = check(job_of(job.groups, job.lists));
    CHECK(named_in(checked) == job.planted);
    for (const int rank : job.healthy) {
      CHECK_FALSE(checked.ranks[rank].stuck_in);
      CHECK(checked.ranks[rank].finished.size() == job.lists[rank].size());
    }
    for (const Named& fault : job.planted) kinds.insert(fault.first);
    most_at_once = std::max(most_at_once, job.planted.size());
  }
  CHECK(kinds.size() == 9);
  CHECK(most_at_once > 5);
}

TEST_CASE("the majority decides, even against the first rank, and a tie is said to be one") {
  const std::vector<Fault> odd =
      check(job_of({{0, 1, 2}}, {{sum_of(5)}, {sum_of(4)}, {sum_of(4)}})).faults;
  REQUIRE(odd.size() == 1);
  CHECK(odd[0].calls[0].rank == 0);
  CHECK(odd[0].majority.size() == 2);
  CHECK_FALSE(odd[0].is_tie);
  const Lists even = {{sum_of(5)}, {sum_of(4)}, {sum_of(4)}, {sum_of(5)}};
  CHECK(named_in(check(job_of({{0, 1, 2, 3}}, even))) ==
        std::multiset<Named>{{FaultKind::kSize, {0, 1, 2, 3}}});
  const Lists messages = {{message_of(Op::kSend, 1, 4)}, {message_of(Op::kRecv, 0, 5)}};
  CHECK(named_in(check(job_of({{0, 1}}, messages))) ==
        std::multiset<Named>{{FaultKind::kSize, {0, 1}}});
}

TEST_CASE("a rank that skips a call is one fault, though all its later calls are out of step") {
  const std::vector<Arguments> all = {sum_of(1), sum_of(2), sum_of(3), sum_of(4)};
  const Checked checked = check(job_of({{0, 1, 2}}, {all, {all[0], all[2], all[3]}, all}));
  CHECK(named_in(checked) == std::multiset<Named>{{FaultKind::kSize, {1}}});
  for (const Progress& rank : checked.ranks) CHECK(rank.stuck_in == 1U);
}

TEST_CASE("an absent rank that is stuck in another group is told from one that stopped") {
  const Checked checked = check(job_of({{0, 1}, {1, 2}}, {{sum_of(1, 0)}, {sum_of(1, 1)}, {}}));
  CHECK(named_in(checked) ==
        std::multiset<Named>{{FaultKind::kNeverJoined, {1}}, {FaultKind::kNeverJoined, {2}}});
  CHECK(checked.ranks[1].stuck_in == 0U);
  CHECK_FALSE(checked.ranks[2].stuck_in);
}

TEST_CASE("lists that end where their ranks hung still show a circle") {
  const Checked checked = check(job_of({{0, 1}, {0, 1}}, {{sum_of(1, 0)}, {sum_of(1, 1)}}));
  CHECK(named_in(checked).contains({FaultKind::kDeadlock, {0, 1}}));
}

TEST_CASE("a missing rank is not blamed, and holds nobody up") {
  Job job = job_of({{0, 1, 2}},
                   {{sum_of(1), message_of(Op::kRecv, 1), sum_of(2)}, {}, {sum_of(1), sum_of(2)}});
  job.ranks[1].reset();
  const Checked checked = check(job);
  CHECK(checked.faults.empty());
  CHECK(checked.ranks[0].finished == std::vector<std::uint32_t>{0, 1, 2});
  CHECK(checked.ranks[0].matches[2] == checked.ranks[2].matches[1]);
  CHECK(checked.ranks[0].matches[0] != checked.ranks[2].matches[1]);
}

TEST_CASE("an asynchronous call breaks a circle only if it is awaited late enough") {
  for (const std::uint32_t wait_before : {1U, 2U, kUnknownWait}) {
    Job job =
        job_of({{0, 1}, {0, 1}}, {{sum_of(1, 0), sum_of(1, 1)}, {sum_of(1, 1), sum_of(1, 0)}});
    job.ranks[0].value()[0].wait_before = wait_before;
    const Checked checked = check(job);
    CHECK(checked.faults.size() == (wait_before == 1 ? 1 : 0));
    CHECK(checked.ranks[0].was_passed[0] == (wait_before != 1));
    if (wait_before != 1) CHECK(checked.ranks[0].finished == std::vector<std::uint32_t>{1, 0});
  }
}

TEST_CASE("a circle through 4,096 ranks is one fault, in the order of its waits") {
  constexpr int kRanks = 4096;
  std::vector<int> all(kRanks);
  std::iota(all.begin(), all.end(), 0);
  Lists lists;
  for (const int rank : all) {
    lists.push_back({sum_of(1), message_of(Op::kRecv, (rank + 1) % kRanks),
                     message_of(Op::kSend, (rank + kRanks - 1) % kRanks)});
  }
  const std::vector<Fault> faults = check(job_of({all}, lists)).faults;
  REQUIRE(faults.size() == 1);
  REQUIRE(faults[0].calls.size() == kRanks);
  CHECK(faults[0].calls[1].rank == (faults[0].calls[0].rank + 1) % kRanks);
  CHECK(faults[0].calls[0].index == 1);
}

}  // namespace
}  // namespace weft::calls
