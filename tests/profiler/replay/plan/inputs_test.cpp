#include <doctest/doctest.h>

#include "tests/profiler/replay/plan/written_job.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

using doctest::Contains;
using replay::Op;
using replay::Plan;

std::string with_each(std::string text, std::string_view from, std::string_view to) {
  REQUIRE(text.find(from) != std::string::npos);
  for (std::size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

TEST_CASE("every schema gives the same calls and waits, whatever its version says") {
  const std::vector<Record> calls = {
      all_reduce_of(6, "0", 1),
      {.name = "broadcast", .in = tensors({5}), .out = tensors({5}), .peer = 1},
      wait_for(1),
      {.name = "barrier"}};
  for (const Schema schema : {Schema::kFlat, Schema::kNested, Schema::kNamedGroups,
                              Schema::kAttributes, Schema::kStrides}) {
    CAPTURE(static_cast<int>(schema));
    const Plan plan = plan_of({calls, calls}, {}, schema);
    REQUIRE(plan.ranks.size() == 2);
    REQUIRE(plan.ranks[1].size() == 3);
    CHECK(call_of(plan, 1, 0) ==
          replay::Signature{
              .op = Op::kAllReduce, .dtype = DType::kFloat32, .in_elems = 6, .out_elems = 6});
    CHECK(plan.ranks[1][0].is_async);
    CHECK(plan.ranks[1][0].wait_before == 2);
    CHECK(call_of(plan, 1, 1).peer == 1);
    CHECK_FALSE(plan.ranks[1][1].is_async);
    CHECK(call_of(plan, 1, 2).op == Op::kBarrier);
  }
}

TEST_CASE("missing and stray commas change nothing") {
  const std::string text = trace_text({all_reduce_of(6), all_reduce_of(7)}, 2);
  for (const std::string& damaged :
       {with_each(text, ",\n", "\n"), with_each(text, "\n", ",\n,"), with_each(text, ", ", " ")}) {
    const Plan plan = plan_of_file("rank-0.json", damaged);
    REQUIRE(plan.ranks[0].size() == 2);
    CHECK(call_of(plan, 0, 0).in_elems == 6);
    CHECK(call_of(plan, 0, 1).in_elems == 7);
  }
}

TEST_CASE("a trace that is cut off says so, and damage that could hide a call is refused") {
  const std::string text = trace_text({all_reduce_of(6), all_reduce_of(7)}, 2);
  CHECK(assumes(plan_of_file("rank-0.json", text.substr(0, text.rfind("\n]"))), "cut_off"));
  CHECK_THROWS_WITH(plan_of_file("t", with_each(text, "]},\n", "],\n")),
                    Contains("damaged at byte"));
  CHECK_THROWS_WITH(plan_of_file("t", with_each(text, ",0,7,4,", ",0,-7,4,")),
                    Contains("node 11 has \"-7\""));
  CHECK_THROWS_WITH(plan_of_file("t", text + text), Contains("a second trace"));
  CHECK_THROWS_WITH(plan_of_file("t", trace_text({}, 2)), Contains("no collectives"));
}

TEST_CASE("an operator is a call unless a record repeats it, and has its output first") {
  const Plan plan = plan_of_file("rank-0.json", R"json({"schema": "1.0.1", "nodes": [
    {"name": "c10d::alltoall_base_", "id": 5, "parent": 2, "input_types": ["Tensor(int)"],
     "inputs": [[1,1,0,8,4,"cpu"], [2,2,0,10,4,"cpu"], "<Object>", [1,3], [1,4], true, -1]},
    {"name": "c10d::allreduce_", "id": 6, "parent": 2, "input_types": ["Tensor(int)"],
     "inputs": [[[1,1,0,8,4,"cuda:0"]], "<Object>", "<Object>", -1]},
    {"name": "record_param_comms", "id": 7, "parent": 77, "input_types": ["Tensor(int)"],
     "inputs": [[[1,1,0,8,4,"cuda:0"]], 1, 9459, 0, "allreduce", [], []], "outputs": []}]})json");
  REQUIRE(plan.ranks.size() == 2);
  REQUIRE(plan.ranks[0].size() == 2);
  CHECK(call_of(plan, 0, 0).in_parts == Sizes{2, 8});
  CHECK(call_of(plan, 0, 0).out_parts == Sizes{2, 6});
  CHECK(plan.ranks[0][0].is_async);
  for (const char* code : {"job_size", "whole_groups", "assumed_waits"}) CHECK(assumes(plan, code));
}

TEST_CASE("splits count rows, separately for input and output") {
  const Plan plan = plan_of({{{"all_to_allv", tensor(30), tensor(36), {4, 1}, {8, 4}}},
                             {{"all_to_allv", tensor(30), tensor(24), {2, 3}, {1, 3}}}});
  CHECK(call_of(plan, 0, 0).op == Op::kAllToAllSingle);
  CHECK(call_of(plan, 0, 0).in_parts == Sizes{24, 6});
  CHECK(call_of(plan, 0, 0).out_parts == Sizes{24, 12});
  CHECK(call_of(plan, 1, 0).out_parts == Sizes{6, 18});
}

TEST_CASE("a rank may send or receive nothing at all") {
  const Plan plan = plan_of({{{"all_to_allv", tensor(0), tensor(6), {0, 0}, {0, 2}}},
                             {{"all_to_allv", tensor(6), tensor(0), {2, 0}, {0, 0}}}});
  CHECK(call_of(plan, 0, 0).in_parts == Sizes{0, 0});
  CHECK(call_of(plan, 0, 0).out_parts == Sizes{0, 6});
  CHECK(call_of(plan, 1, 0).out_parts == Sizes{0, 0});
}

TEST_CASE("NCCL's lists keep their unequal sizes") {
  const Plan plan = plan_of({{{"all_to_all", tensors({1, 2, 0}), tensors({1, 4, 7})}},
                             {{"all_to_all", tensors({4, 5, 6}), tensors({2, 5, 8})}},
                             {{"all_to_all", tensors({7, 8, 9}), tensors({0, 6, 9})}}});
  CHECK(call_of(plan, 0, 0).op == Op::kAllToAll);
  CHECK(call_of(plan, 0, 0).in_parts == Sizes{1, 2, 0});
  CHECK(call_of(plan, 0, 0).out_elems == 12);
  CHECK(call_of(plan, 2, 0).out_parts == Sizes{0, 6, 9});
}

TEST_CASE("an equal all_to_all_single is known under the names of both eras") {
  const std::vector<Record> calls = {{"all_to_all", tensor(8), tensor(8)},
                                     {"all_to_allv", tensor(8), tensor(8)}};
  const Plan plan = plan_of({calls, calls});
  CHECK(call_of(plan, 0, 0).op == Op::kAllToAllSingle);
  CHECK(call_of(plan, 0, 0).in_parts == Sizes{4, 4});
  CHECK(call_of(plan, 0, 1) == call_of(plan, 0, 0));
}

TEST_CASE("types that cannot be reduced travel as bytes") {
  const std::vector<Record> calls = {
      {.name = "_allgather_base",
       .in = tensor(5, 1),
       .out = tensor(10, 1),
       .type = "c10::Float8_e4m3fn"},
      {.name = "all_to_allv", .in = tensor(4, 2), .out = tensor(4, 2), .type = "short"}};
  const Plan plan = plan_of({calls, calls});
  CHECK(call_of(plan, 0, 0).dtype == DType::kUInt8);
  CHECK(call_of(plan, 0, 0).recorded_dtype == "float8_e4m3");
  CHECK(call_of(plan, 0, 0).out_elems == 10);
  CHECK(call_of(plan, 0, 1).in_parts == Sizes{4, 4});
  CHECK(assumes(plan, "as_bytes"));
}

TEST_CASE("gather, scatter and coalesced calls are built from other ops") {
  const Record gathers = {"allgather_into_tensor_coalesced", tensors({2, 3}), tensors({4, 6})};
  const Record scatters = {"reduce_scatter_tensor_coalesced", tensors({4, 6}), tensors({2, 3})};
  const Plan plan =
      plan_of({{{.name = "gather", .in = tensor(3), .out = "[]", .peer = 1},
                {.name = "scatter", .in = "[]", .out = tensor(5), .peer = 1},
                gathers,
                scatters},
               {{.name = "gather", .in = tensor(3), .out = tensors({3, 3}), .peer = 1},
                {.name = "scatter", .in = tensors({5, 5}), .out = tensor(5), .peer = 1},
                gathers,
                scatters}});
  CHECK(call_of(plan, 0, 0).in_parts == Sizes{0, 3});
  CHECK(call_of(plan, 1, 0).out_parts == Sizes{3, 3});
  CHECK(call_of(plan, 0, 1).out_parts == Sizes{0, 5});
  CHECK(call_of(plan, 1, 1).in_parts == Sizes{5, 5});
  CHECK(call_of(plan, 0, 2).op == Op::kAllGather);
  CHECK(call_of(plan, 0, 2).out_elems == 10);
  CHECK(call_of(plan, 0, 3).op == Op::kReduceScatter);
  CHECK(call_of(plan, 0, 3).out_elems == 5);
}

TEST_CASE("a step range keeps its calls, and their waits within it") {
  const std::vector<Record> calls = {
      step_mark(3),      all_reduce_of(3), step_mark(4),     all_reduce_of(40, "0", 1),
      all_reduce_of(41), step_mark(5),     all_reduce_of(5), wait_for(1)};
  const Plan plan = plan_of({calls, calls}, {.steps = "4"});
  REQUIRE(plan.ranks[0].size() == 2);
  CHECK(call_of(plan, 0, 0).in_elems == 40);
  CHECK(plan.ranks[0][0].wait_before == 2);
  CHECK_THROWS_WITH(plan_of({calls, calls}, {.steps = "9"}), Contains("Choose from 3-5"));
  CHECK_THROWS_WITH(plan_of({calls, calls}, {.needs_gaps = true}), Contains("no times"));
}

TEST_CASE("one rank's file gives the other ranks calls that fit it") {
  const Plan plan = plan_of_file(
      "rank-2.json", trace_text({{"all_to_all", tensors({1, 2, 3}), tensors({7, 0, 3})},
                                 all_reduce_of(4, "2"),
                                 message("recv", 9, 1),
                                 {.name = "scatter", .in = "[]", .out = tensor(5), .peer = 0}},
                                3));
  REQUIRE(plan.ranks.size() == 3);
  CHECK(call_of(plan, 0, 0).in_parts == Sizes{1, 2, 7});
  CHECK(call_of(plan, 1, 0).out_parts == Sizes{2, 2, 2});
  CHECK(plan.groups[call_of(plan, 0, 1).group].ranks == std::vector{0, 2});
  CHECK(call_of(plan, 1, 1).op == Op::kSend);
  CHECK(call_of(plan, 1, 1).peer == 2);
  CHECK(call_of(plan, 0, 2).in_parts == Sizes{5, 5, 5});
  for (const char* code : {"one_rank", "derived_splits", "derived_groups", "derived_messages"})
    CHECK(assumes(plan, code));
}

TEST_CASE("a folder that lacks a rank is refused, unless one rank is chosen") {
  const TempDir folder;
  folder.write("rank-0.json", trace_text({all_reduce_of(4)}, 3));
  folder.write("rank-2.json", trace_text({all_reduce_of(5)}, 3));
  CHECK_THROWS_WITH(replay::make_plan(folder.path()), Contains("only ranks 0, 2 of a job of 3"));
  CHECK(call_of(replay::make_plan(folder.path(), {.from_rank = 2}), 0, 0).in_elems == 5);
}

}  // namespace
}  // namespace weft::test
