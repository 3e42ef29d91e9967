#include "profiler/calls/infer_groups.h"

#include <doctest/doctest.h>

namespace weft::calls {
namespace {

std::vector<std::uint32_t> groups_of(const UngroupedRank& rank) {
  std::vector<std::uint32_t> groups;
  for (const UngroupedCall& call : rank.calls) groups.push_back(call.group);
  return groups;
}

TEST_CASE("groups are inferred from plain lists of calls") {
  const std::vector<std::vector<int>> groups = {{0, 1, 2, 3}, {0, 2}, {1, 3}};
  const UngroupedCall all{Op::kAllReduce, "float32", 64};
  const UngroupedCall few{Op::kAllReduce, "float32", 8};
  const UngroupedCall other{Op::kAllGather, "float32", 8};
  // Ranks 0 and 2 reach the second call of all four first, and must not be taken to make it alone.
  std::vector<UngroupedRank> ranks = {{0, {all, all, other, other}},
                                      {1, {all, few, all, {Op::kSend, "int32", 5, 1}}},
                                      {2, {all, all, other, other}},
                                      {3, {all, few, all, {Op::kRecv, "int32", 5, 0}}}};
  infer_groups(groups, ranks);
  CHECK(groups_of(ranks[0]) == std::vector<std::uint32_t>{0, 0, 1, 1});
  CHECK(groups_of(ranks[3]) == std::vector<std::uint32_t>{0, 2, 0, 2});
  ranks = {{0, {all}}};
  infer_groups(groups, ranks);
  CHECK(ranks[0].calls[0].group == kNoIndex);
}

TEST_CASE("worker threads tell apart groups that have the same members") {
  std::vector<UngroupedRank> ranks = {{0}, {1}};
  for (UngroupedRank& rank : ranks) {
    for (const int thread : {13, 10, 12, 11})
      rank.calls.push_back({.op = Op::kBarrier, .thread = thread});
  }
  infer_groups({{0, 1}, {0, 1}}, ranks);
  CHECK(groups_of(ranks[1]) == std::vector<std::uint32_t>{1, 0, 1, 0});
}

}  // namespace
}  // namespace weft::calls
