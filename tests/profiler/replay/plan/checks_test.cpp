#include <doctest/doctest.h>

#include "tests/profiler/replay/plan/written_job.h"

namespace weft::test {
namespace {

void check_refusal(const Job& job, std::initializer_list<std::string_view> parts) {
  const std::string refusal = refusal_of(job);
  CAPTURE(refusal);
  for (const std::string_view part : parts) CHECK(refusal.find(part) != std::string::npos);
}

Record wait_for_message(int sequence) {
  return {.name = "wait", .group = "", .sequence = sequence, .type = "message"};
}

TEST_CASE("ranks that differ in size, type, root or order are named with their calls") {
  const Record four = all_reduce_of(4);
  check_refusal({{four, four}, {four, four}, {four, all_reduce_of(5)}},
                {"call 1 of rank 0 is all_reduce of 4 float32", "ranks 0-1",
                 "call 1 of rank 2 is all_reduce of 5"});
  check_refusal({{four}, {{.name = "allreduce", .in = tensor(4), .type = "int"}}},
                {"4 float32", "4 int32"});
  check_refusal({{{.name = "broadcast", .in = tensor(4), .peer = 0}},
                 {{.name = "broadcast", .in = tensor(4), .peer = 1}}},
                {"from rank 0", "from rank 1"});
  check_refusal({{four, {"barrier"}}, {{"barrier"}, four}},
                {"call 0 of rank 0 is all_reduce", "call 0 of rank 1 is barrier"});
}

TEST_CASE("a collective that a rank never joins is named") {
  check_refusal(
      {{all_reduce_of(4), all_reduce_of(8)}, {all_reduce_of(4)}},
      {"call 1 of rank 0 is all_reduce of 8", "never joined by rank 1, after 1 collectives"});
}

TEST_CASE("several faults are listed, each with what differs and whether it is a tie") {
  const Record four = all_reduce_of(4);
  check_refusal(
      {{four, all_reduce_of(7, "2"), message("send", 4, 1)},
       {all_reduce_of(5)},
       {four, {.name = "allreduce", .in = tensor(7), .group = "2", .type = "int"}}},
      {"disagree on the size: call 0 of rank 0", "(as on ranks 0, 2), but call 0 of rank 1",
       "Also, the ranks disagree on the type, and neither side has a majority",
       "Also, call 2 of rank 0 is send"});
}

TEST_CASE("what one rank sends in an all-to-all is what the other expects") {
  check_refusal({{{"all_to_allv", tensor(10), tensor(6), {2, 3}, {2, 1}}},
                 {{"all_to_allv", tensor(4), tensor(10), {1, 1}, {4, 1}}}},
                {"call 0 of rank 0", "sends 6 elements to rank 1", "expects 8 from rank 0"});
}

TEST_CASE("a call that contradicts itself is refused") {
  check_refusal({{{"all_to_allv", tensor(7), tensor(7)}}, {}},
                {"call 0 of rank 0", "7 elements equally"});
  check_refusal({{{"all_to_allv", tensor(7), tensor(7), {2, 3}, {2, 3}}}, {}},
                {"7 elements into [2, 3]"});
  check_refusal({{message("send", 4, 5)}, {}}, {"member 5"});
  check_refusal({{{"teleport", tensor(7)}}, {}}, {"teleport", "no operation"});
}

TEST_CASE("each send needs a receive of its size") {
  check_refusal({{message("send", 4, 1)}, {}}, {"send of 4 float32 to rank 1", "never receives"});
  check_refusal({{}, {message("recv", 4, 0)}}, {"call 0 of rank 1", "never sends"});
  check_refusal({{message("send", 4, 1)}, {message("recv", 5, 0)}}, {"send of 4", "recv of 5"});
}

TEST_CASE("blocking calls that wait for each other are a deadlock") {
  check_refusal({{all_reduce_of(4, "0"), all_reduce_of(5, "1")},
                 {all_reduce_of(5, "1"), all_reduce_of(4, "0")}},
                {"deadlock", "rank 0 waits for rank 1 in call 0, all_reduce of 4",
                 "rank 1 waits for rank 0 in call 0"});
  check_refusal({{message("recv", 4, 1, 1), wait_for_message(1), message("send", 4, 1)},
                 {message("recv", 4, 0, 1), wait_for_message(1), message("send", 4, 0)}},
                {"deadlock", "recv of 4"});
}

TEST_CASE("the same calls are no deadlock if one is asynchronous, and it is postponed") {
  const replay::Plan plan =
      plan_of({{all_reduce_of(4, "0", 1), all_reduce_of(5, "1"), wait_for(1, "0")},
               {all_reduce_of(5, "1"), all_reduce_of(4, "0")}});
  CHECK(call_of(plan, 0, 0).in_elems == 5);
  CHECK(call_of(plan, 0, 1).in_elems == 4);
  CHECK(plan.ranks[0][1].wait_before == 2);
  CHECK(assumes(plan, "postponed"));
}

TEST_CASE("a ring of asynchronous messages becomes one batch on each rank") {
  Job job;
  for (int rank = 0; rank < 3; ++rank) {
    job.push_back({message("send", 4, (rank + 1) % 3, 1), message("recv", 4, (rank + 2) % 3, 1),
                   wait_for_message(1), all_reduce_of(2)});
  }
  const replay::Plan plan = plan_of(job);
  for (int rank = 0; rank < 3; ++rank) {
    CHECK(call_of(plan, rank, 0).op == replay::Op::kSend);
    CHECK(plan.ranks[rank][0].joins_next);
    CHECK(plan.ranks[rank][0].wait_before == 2);
    CHECK_FALSE(plan.ranks[rank][1].joins_next);
  }
  CHECK(plan.assumptions.empty());
}

std::size_t longest_batch(const replay::Plan& plan) {
  std::size_t longest = 0;
  for (const std::vector<replay::PlannedCall>& calls : plan.ranks) {
    std::size_t length = 0;
    for (const replay::PlannedCall& call : calls) {
      longest = std::max(longest, ++length);
      if (!call.joins_next) length = 0;
    }
  }
  return longest;
}

TEST_CASE("a batch holds the messages in flight together, however long they go on") {
  Job ring(3);
  Job window(2);  // Each send is awaited once the next is under way.
  for (int turn = 1; turn <= 100; ++turn) {
    for (int rank = 0; rank < 3; ++rank) {
      ring[rank].push_back(message("send", 4, (rank + 1) % 3));
      ring[rank].push_back(message("recv", 4, (rank + 2) % 3));
    }
    window[0].insert(window[0].end(), {message("send", 4, 1, turn), wait_for_message(turn - 1)});
    window[1].push_back(message("recv", 4, 0));
  }
  CHECK(longest_batch(plan_of(ring)) == 2);
  CHECK(longest_batch(plan_of(window)) == 2);
}

TEST_CASE("collectives and messages count their sequence numbers apart") {
  const replay::Plan plan = plan_of({{all_reduce_of(4, "0", 1), message("send", 3, 1, 1),
                                      wait_for(1), all_reduce_of(5), wait_for_message(1)},
                                     {all_reduce_of(4), message("recv", 3, 0), all_reduce_of(5)}});
  CHECK(plan.ranks[0][0].wait_before == 2);
  CHECK(plan.ranks[0][1].wait_before == 3);
}

}  // namespace
}  // namespace weft::test
