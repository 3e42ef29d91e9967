#include <doctest/doctest.h>

#include <random>

#include "tests/profiler/analysis/collectives/job.h"

namespace weft::analysis {
namespace {

/// Forty equal all-reduces about 1 ms apart. Rank 1 comes 300 us late, and they take 100 us more.
/// `kept` is the range of calls that each rank's capture holds.
BuiltJob steady_job(const std::vector<Interval>& kept, bool names_group, int lost_call = -1) {
  BuiltJob job(static_cast<int>(kept.size()));
  std::mt19937 random(7);
  for (int call = 0; call < 40; ++call) {
    const auto start_us = static_cast<std::int64_t>(1000 * call + random() % 400);
    for (int rank = 0; rank < std::ssize(kept); ++rank) {
      if (call < kept[rank].start_ns || call >= kept[rank].end_ns) continue;
      if (rank == 1 && call == lost_call) continue;
      job.all_reduce(rank, {start_us + (rank == 1 ? 300 : 0), start_us + 400},
                     names_group ? nccl_args("0", "[0, 1, 2]") : "");
    }
  }
  return job;
}

/// Counts the collectives that have all three ranks, and checks them against steady_job().
int count_steady(const Collectives& found) {
  int complete = 0;
  for (const Collective& collective : found.matched) {
    if (!collective.is_complete) continue;
    ++complete;
    CHECK(collective.last_rank_index == 1U);
    CHECK(collective.late_ns == 300 * kUs);
    CHECK(collective.transfer_ns == 100 * kUs);
  }
  return complete;
}

}  // namespace

TEST_CASE("equal calls are matched when captures and clocks both start at different points") {
  for (const bool names_group : {true, false}) {
    for (const std::int64_t shift_ns : {0, 3'000'000, -49'123'456}) {
      CAPTURE(names_group);
      CAPTURE(shift_ns);
      BuiltJob job = steady_job({{0, 33}, {7, 40}, {3, 30}}, names_group);
      shift_clock(job.run.ranks[1], shift_ns);
      const Collectives found = collectives_of(job.run);
      CHECK(found.matched.size() == 40);
      CHECK(count_steady(found) == 23);
      CHECK(found.ranks[1].clock_offset_ns == -shift_ns);
      CHECK(has_note(found, "clocks_aligned") == (shift_ns != 0));
      CHECK(has_note(found, "partly_matched"));
    }
  }
}

TEST_CASE("a lost event does not put the later calls out of step") {
  for (const std::int64_t shift_ns : {0, 20'000'000}) {
    BuiltJob job = steady_job({{0, 40}, {0, 40}, {0, 40}}, true, 17);
    shift_clock(job.run.ranks[1], shift_ns);
    const Collectives found = collectives_of(job.run);
    CHECK(count_steady(found) == 39);
    CHECK(has_note(found, "matched_by_time"));
  }
}

TEST_CASE("sequence numbers match calls whatever the clocks say") {
  BuiltJob job(2);
  job.all_reduce(0, {0, 100}, nccl_args("0", "[0, 1]", R"(,"Seq":5)"));
  job.all_reduce(0, {200, 300}, nccl_args("0", "[0, 1]", R"(,"Seq":6)"));
  job.all_reduce(1, {60, 100}, nccl_args("0", "[0, 1]", R"(,"Seq":6)"));
  const Collectives found = collectives_of(job.run);
  CHECK_FALSE(found.ranks[0].calls[0].wait_ns);
  CHECK(found.ranks[0].calls[1].wait_ns == 60 * kUs);
  CHECK(found.ranks[1].clock_offset_ns == 200 * kUs);
  CHECK(found.ranks[1].clock_error_ns == 40 * kUs);
}

TEST_CASE("the clocks of one host are left alone") {
  for (const bool one_host : {true, false}) {
    BuiltJob job = steady_job({{0, 40}, {0, 40}, {0, 40}}, true);
    shift_clock(job.run.ranks[2], 50 * kUs);
    for (model::Rank& rank : job.run.ranks) {
      rank.attributes["host"] = one_host ? "a" : std::to_string(*rank.number);
    }
    const RankCalls rank = collectives_of(job.run).ranks[2];
    CHECK(rank.clock_offset_ns == (one_host ? 0 : -50 * kUs));
    CHECK(rank.clock_error_ns == (one_host ? 0 : kUs));
  }
}

TEST_CASE("sub-groups are matched apart, named or not, and tie each other's clocks") {
  for (const bool named : {true, false}) {
    CAPTURE(named);
    BuiltJob job(4);
    std::mt19937 random(3);
    for (int step = 0; step < 12; ++step) {
      // Pairs {0, 1} and {2, 3}, then {0, 2} and {1, 3}. The higher rank is late.
      for (const Interval pair : {Interval{0, 1}, {2, 3}, {0, 2}, {1, 3}}) {
        const bool across = pair.length_ns() == 2;
        const auto at =
            static_cast<std::int64_t>(step * 4000 + (across ? 2000 : 0) + random() % 900);
        const std::string args =
            !named ? ""
                   : nccl_args(across ? "dp" : "tp",
                               fmt::format("[{}, {}]", pair.start_ns, pair.end_ns));
        job.all_reduce(static_cast<int>(pair.start_ns), {at, at + 500}, args, across ? 3 : 2);
        job.all_reduce(static_cast<int>(pair.end_ns), {at + 400, at + 500}, args, across ? 3 : 2);
      }
    }
    shift_clock(job.run.ranks[3], 17'000 * kUs);
    const Collectives found = collectives_of(job.run);
    REQUIRE(found.matched.size() == 48);
    CHECK(found.groups.size() == 4);
    CHECK(found.ranks[3].clock_offset_ns == -17'000 * kUs);
    for (const Collective& collective : found.matched) {
      CHECK(collective.is_complete);
      CHECK(collective.late_ns == 400 * kUs);
      CHECK(found.groups[collective.group].is_inferred == !named);
      if (named) CHECK(collective.busbw_gbps == 10.0);  // 1 MB in 100 us, times 2 x 1/2.
    }
  }
}

TEST_CASE("with ranks missing, nothing is complete and a note says why") {
  BuiltJob job(2, 4);
  job.all_reduce(0, {0, 500}, nccl_args("0", "[0, 1, 2, 3]"));
  job.all_reduce(1, {100, 500}, nccl_args("0", "[0, 1, 2, 3]"));
  Collectives found = collectives_of(job.run);
  REQUIRE(found.matched.size() == 1);
  CHECK_FALSE(found.matched[0].is_complete);
  CHECK(found.matched[0].busbw_gbps == 2.5 * 1.5);
  CHECK(has_note(found, "missing_ranks"));

  job.run.ranks.pop_back();
  found = collectives_of(job.run);
  CHECK_FALSE(found.ranks[0].calls[0].wait_ns);
  CHECK_FALSE(found.matched[0].last_rank_index);
  CHECK_FALSE(found.wait_pct());
  CHECK(has_note(found, "one_rank"));
}

TEST_CASE("waiting in a pipeline's messages is a bubble, and blames no rank") {
  for (const bool names_peers : {true, false}) {
    CAPTURE(names_peers);
    BuiltJob job(3);
    for (int batch = 0; batch < 4; ++batch) {
      for (int stage = 0; stage < 2; ++stage) {
        const std::int64_t at = 5000 * batch + 1000 * stage;
        if (names_peers) {
          job.host(stage, fmt::format("nccl:send {}->{}", stage, stage + 1), {at + 690, at + 699});
          job.host(stage + 1, fmt::format("nccl:recv {}<-{}", stage + 1, stage), {at - 10, at - 1});
        }
        job.launch(stage, at + 695, "ncclDevKernel_SendRecv", {at + 700, at + 750});
        job.launch(stage + 1, at - 5, "ncclDevKernel_SendRecv", {at, at + 750});
      }
    }
    const Collectives found = collectives_of(job.run);
    CHECK(found.matched.size() == 8);
    CHECK(std::string(op_name(found.matched[0].op)) == (names_peers ? "send" : "sendrecv"));
    CHECK(found.bubble_ns == 8 * 700 * kUs);
    CHECK(found.wait_ns == 0);
    CHECK(found.late_ranks.empty());
  }
}

TEST_CASE("a ring's exchanges are matched by number, however far apart they end") {
  BuiltJob job(3);
  for (int rank = 0; rank < 3; ++rank) {
    job.run.ranks[rank].attributes["host"] = "a";
    job.add(rank, "sendrecv", "weft_comm", BuiltJob::kHost, {100 * rank, 300 + 500 * rank},
            R"({"op":"sendrecv","communicator":"0x1","sequence":1,"ranks":3})");
  }
  const Collectives found = collectives_of(job.run);
  CHECK(found.matched.size() == 1);
  CHECK(found.bubble_ns == 300 * kUs);
}

TEST_CASE("a late rank's time is shared among what it brought in and what it did") {
  BuiltJob job(2);
  job.host(0, "forward", {0, 3000});
  job.launch(0, 90, "ncclDevKernel_AllReduce", {100, 1000});
  job.launch(0, 1090, "ncclDevKernel_AllReduce", {1100, 3000});
  job.launch(0, 1095, "gemm", {1100, 1300}, BuiltJob::kCompute);
  job.host(1, "forward", {800, 3000});
  job.launch(1, 890, "ncclDevKernel_AllReduce", {900, 1000});
  job.launch(1, 1000, "gemm", {1100, 1600}, BuiltJob::kCompute);
  job.host(1, "load_batch", {1050, 2800});
  job.host(1, "aten::copy_", {2000, 2100});
  job.launch(1, 2890, "ncclDevKernel_AllReduce", {2900, 3000});
  const Collectives found = collectives_of(job.run);
  REQUIRE(found.late_ranks.size() == 1);
  const LateRank& late = found.late_ranks[0];
  CHECK(late.rank_index == 1);
  CHECK(late.late_ns == 2600 * kUs);
  CHECK(late.brought_in_ns == 800 * kUs);
  CHECK(late.wait_ns == 2600 * kUs);
  std::string instead;
  for (const LateActivity& one : late.instead)
    instead += fmt::format("{} {}; ", one.name, one.total_ns / kUs);
  CHECK(instead == "load_batch 1200; gemm 500; nothing recorded 100; ");
  CHECK(found.totals[0].issuer == "forward");
}

}  // namespace weft::analysis
