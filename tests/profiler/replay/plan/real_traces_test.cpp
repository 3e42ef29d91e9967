#include <doctest/doctest.h>

#include <array>

#include "profiler/analysis/args.h"
#include "profiler/import/import.h"
#include "profiler/replay/plan/describe.h"
#include "tests/profiler/replay/plan/written_job.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

using analysis::Fields;

/// `made` is from calls.json, which the job wrote from its own arguments.
void check_made_call(const Fields& made, const Fields& planned, const replay::Plan& plan) {
  std::string_view op = made.text("op");
  if (op == "all_gather_into_tensor") op = "all_gather";
  if (op == "reduce_scatter_tensor") op = "reduce_scatter";
  CHECK(planned.text("op") == op);
  if (op != "barrier") CHECK(planned.text("dtype") == made.text("dtype"));
  for (const char* key : {"in_elems", "out_elems", "peer", "root"})
    CHECK(planned.count(key) == made.count(key));
  if (op.starts_with("all_to_all")) {
    for (const char* key : {"in_split_elems", "out_split_elems"}) {
      CHECK(analysis::parse_counts(planned.text(key)) == analysis::parse_counts(made.text(key)));
    }
  }
  CHECK(planned.text("async").starts_with("true") == made.text("async_op").starts_with("true"));
  const std::vector<int>& members = plan.groups.at(planned.count("group_index").value_or(99)).ranks;
  CHECK(Sizes(members.begin(), members.end()) == analysis::parse_counts(made.text("group_ranks")));
}

TEST_CASE("both kinds of trace of a gloo job give the calls that it made") {
  const auto job = shared_trace("gloo4");
  if (!job) return;
  const Fields made(Fields(read_file(*job / "calls.json")).text("ranks"));
  for (const std::string kind : {"et", "kineto", "."}) {
    const replay::Plan plan = replay::make_plan(*job / kind);
    const Fields planned(Fields(replay::plan_json(plan)).text("ranks"));
    REQUIRE(planned.size() == 4);
    for (std::size_t rank = 0; rank < 4; ++rank) {
      const Fields made_calls(Fields(made.item(rank)).text("collectives"));
      const Fields calls(Fields(planned.item(rank)).text("calls"));
      REQUIRE(calls.size() == made_calls.size());
      for (std::size_t call = 0; call < calls.size(); ++call) {
        INFO(kind, ", rank ", rank, ", call ", call);
        check_made_call(Fields(made_calls.item(call)), Fields(calls.item(call)), plan);
      }
    }
    CHECK(call_of(plan, 0, 3).in_parts == Sizes{10, 20, 3});
    CHECK(plan.has_times == (kind != "et"));
    // Rank 2 slept for 5 ms before its last all-reduce.
    CHECK((plan.ranks[2][13].gap_ns >= 5'000'000) == plan.has_times);
  }
}

TEST_CASE("DLRM's eight ranks have eight collectives each") {
  const auto job = shared_trace("et-dlrm-8rank");
  if (!job) return;
  const replay::Plan plan = replay::make_plan(*job);
  REQUIRE(plan.ranks.size() == 8);
  for (const auto& calls : plan.ranks) CHECK(calls.size() == 8);
  CHECK(call_of(plan, 0, 1).dtype == DType::kInt64);
  CHECK(call_of(plan, 0, 3).in_parts == Sizes{96, 224, 288, 1664, 592, 96, 192, 240});
  CHECK(replay::plan_text(plan).find("all_reduce of 394,241 float32") != std::string::npos);
  CHECK(call_of(replay::make_plan(*job / "dlrm_eg_3.json.gz"), 3, 3) == call_of(plan, 3, 3));
}

TEST_CASE("ResNet plans from the file of its rank 1") {
  const auto job = shared_trace("et-resnet-2gpu");
  if (!job) return;
  const replay::Plan plan = replay::make_plan(*job);
  REQUIRE(plan.ranks.size() == 2);
  CHECK(plan.ranks[0].size() == 21);
  CHECK(plan.ranks[1][0].wait_before == 2);
  CHECK(call_of(plan, 0, 2).in_elems == 2'049'000);
  CHECK(replay::plan_text(plan).find("only rank 1 of 2") != std::string::npos);
  CHECK(replay::make_plan(*job, {.steps = "5"}).ranks[0].size() == 7);
}

TEST_CASE("what an older Kineto trace lacks is assumed, and stated") {
  const auto rootless = shared_trace("ddp-collective-args");
  const auto sampled = shared_trace("sampled-2of128");
  if (!rootless || !sampled) return;
  CHECK(assumes(replay::make_plan(*rootless), "first_root"));
  CHECK(assumes(replay::make_plan(*sampled, {.from_rank = 0}), "block_groups"));
}

TEST_CASE("importing an execution trace points to replay") {
  const TempDir folder;
  const std::array paths = {folder.write("rank-0.json", trace_text({all_reduce_of(4)}, 2))};
  CHECK_THROWS_WITH(readers::read_run(paths), doctest::Contains("`weft replay`"));
}

}  // namespace
}  // namespace weft::test
