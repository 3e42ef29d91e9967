#include <doctest/doctest.h>

#include <future>

#include "profiler/analysis/report.h"
#include "tests/profiler/analysis/collectives/job.h"
#include "weft/error.h"

namespace weft::analysis {
namespace {

/// Three steps of 1 ms on two ranks. Rank 1 computes 200 us longer, and rank 0 waits for it.
model::Run run_of_three_steps() {
  BuiltJob job(2);
  for (int rank = 0; rank < 2; ++rank) {
    job.run.ranks[rank].attributes[model::attribute::kHost] = "one";
    for (std::int64_t at = 0; at < 3000; at += 1000) {
      const std::int64_t ready = at + 500 + 200 * std::int64_t{rank};
      job.host(rank, fmt::format("ProfilerStep#{}", at / 1000), {at, at + 1000});
      job.launch(rank, at + 1, "gemm", {at + 10, ready}, BuiltJob::kCompute);
      job.launch(rank, at + 3, "ncclDevKernel_AllReduce", {ready, at + 900});
    }
  }
  return std::move(job.run);
}

}  // namespace

TEST_CASE("a stage is worked out once, however many threads ask, and again after it threw") {
  const Stage<int> stage;
  CHECK_THROWS_AS(stage.get([]() -> int { throw Error(ErrorCode::kAborted, "no"); }), Error);
  std::atomic<int> calls = 0;
  std::vector<std::future<int>> answers(8);
  for (std::future<int>& answer : answers) {
    answer = std::async(std::launch::async, [&] { return stage.get([&] { return ++calls; }); });
  }
  for (std::future<int>& answer : answers) CHECK(answer.get() == 1);
  CHECK(calls == 1);
}

TEST_CASE("reports share the analysis' collectives, and a window leaves them whole") {
  const model::Run run = run_of_three_steps();
  const Analysis analysis(run);
  CHECK(make_report(analysis).collectives == analysis.collectives());
  CHECK(make_report(analysis, {0, 1000 * kUs}).collectives->matched.size() == 1);
  CHECK(analysis.collectives()->matched.size() == 3);
}

TEST_CASE("a cancelled analysis keeps the stages that are ready, and starts no other") {
  const model::Run run = run_of_three_steps();
  std::stop_source stop;
  const Analysis analysis(run, {}, stop.get_token());
  analysis.ranks();
  stop.request_stop();
  CHECK(analysis.ranks().size() == 2);
  CHECK_THROWS_WITH_AS(analysis.steps(), doctest::Contains("cancelled"), Error);
  CHECK_THROWS_WITH_AS(make_report(analysis), doctest::Contains("cancelled"), Error);
}

TEST_CASE("freed stages give the same figures when they are asked for again") {
  const model::Run run = run_of_three_steps();
  Analysis analysis(run);
  make_report(analysis);
  analysis.free_memory();
  const Report report = make_report(analysis);
  CHECK(report.mean_step_ns == 1000 * kUs);
  CHECK(report.ranks[0].time.exposed_comm_ns == 1200 * kUs);
}

TEST_CASE("with steps chosen, evidence names the whole run's events, and time 0 stays") {
  const model::Run run = run_of_three_steps();
  const Analysis analysis(run, {.steps = "2"});
  const Report report = make_report(analysis);
  CHECK(analysis.event_count() == 10);
  CHECK(report.origin_ns == 10 * kUs);
  CHECK(report.ranks[0].time.exposed_comm_ns == 400 * kUs);
  REQUIRE_FALSE(report.findings.empty());
  for (const Finding& finding : report.findings) {
    for (const EvidenceEvent shown : finding.evidence) {
      CHECK(run.ranks[shown.rank].events.start_ns[shown.event] >= 2000 * kUs);
    }
  }
}

}  // namespace weft::analysis
