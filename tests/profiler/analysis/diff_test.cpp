#include "profiler/analysis/diff/diff.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "profiler/analysis/collectives/collectives.h"
#include "tests/profiler/timeline/sample_run.h"
#include "weft/error.h"

namespace weft::analysis {
namespace {

/// Each step is a GEMM of the given length, then 100 us of exposed all_reduce.
model::Run stepped_run(const std::vector<std::int64_t>& gemms_us, int ranks = 1,
                       const char* kernel = "gemm") {
  model::Run run = {.name = "job", .kind = "test"};
  for (int rank = 0; rank < ranks; ++rank) {
    run.ranks.push_back({.number = rank, .tracks = {{"1", "1"}, {"0", "7"}}});
    std::int64_t now = 0;
    for (std::size_t step = 0; step < gemms_us.size(); ++step) {
      const std::int64_t middle = now + gemms_us[step] * 1000;
      const std::int64_t end = middle + 100'000;
      test::add_sample(run, 0, "ProfilerStep#" + std::to_string(step), "user_annotation", now, end);
      test::add_sample(run, 1, kernel, "kernel", now, middle);
      test::add_sample(run, 1, "ncclKernel_AllReduce_RING_LL_Sum_float", "kernel", middle, end);
      now = end;
    }
  }
  return run;
}

Diff diff_of(const model::Run& before, const model::Run& after, const DiffOptions& options = {}) {
  return compare_runs(summarise_run(before), summarise_run(after), options);
}

bool tells_of(const Diff& diff, std::string_view code) {
  return std::any_of(diff.mismatches.begin(), diff.mismatches.end(),
                     [&](const Mismatch& one) { return one.code.text == code; });
}

model::Run sweep_run(const std::vector<std::pair<int, double>>& sizes_and_us) {
  std::string results;
  for (const auto& [bytes, us] : sizes_and_us) {
    results += std::string(results.empty() ? "" : ",") +
               R"({"op":"all_reduce","dtype":"float32","ranks":2,"bytes":)" +
               std::to_string(bytes) + R"(,"time_us":)" + std::to_string(us) + "}";
  }
  return {.name = "sweep",
          .attributes = {{model::attribute::kBench, "{\"results\":[" + results + "]}"}}};
}

/// Of 400 pairs of runs whose steps vary by 10%, how many get a verdict other than "same".
int changes_called(int steps, double factor) {
  std::mt19937 random(static_cast<unsigned>(steps));
  std::normal_distribution<double> step_ns(1e6, 1e5);
  const auto noisy = [&](double scale) {
    RunSummary run;
    for (int i = 0; i < steps; ++i) run.steps.samples.push_back({i, scale * step_ns(random)});
    return run;
  };
  int called = 0;
  for (int pair = 0; pair < 400; ++pair) {
    const RunSummary before = noisy(1);
    called += static_cast<int>(compare_runs(before, noisy(factor)).verdict != Outcome::kSame);
  }
  return called;
}

}  // namespace

TEST_CASE("a diff gives mean steps, and names the kernel that changed") {
  const Diff diff = diff_of(stepped_run({900, 900, 900}, 2), stepped_run({1100, 1100, 1100}, 2));
  CHECK(diff.verdict == Outcome::kSlower);
  REQUIRE(diff.headline);
  CHECK(diff.headline->change.before_ns == 1'000'000);
  CHECK(diff.headline->change.after_ns == 1'200'000);
  REQUIRE(diff.kernels.size() == 1);
  CHECK(diff.kernels[0].name == "gemm");
  CHECK(diff.kernels[0].total().delta_ns() == doctest::Approx(200'000));
  CHECK(diff.collectives.empty());
  CHECK(diff.mismatches.empty());
  CHECK(diff_of(stepped_run({1100, 1100}), stepped_run({900, 900})).verdict == Outcome::kFaster);
}

TEST_CASE("buckets of another size are one row, whose exposed time counts only once") {
  const auto bucketed = [](int elements, const std::vector<Interval>& calls) {
    model::Run run = {.name = "job", .kind = "test"};
    run.ranks.push_back({.tracks = {{"1", "1"}, {"1", "2"}, {"1", "3"}}});
    model::Events& events = run.ranks[0].events;
    events.append({run.labels.intern("aten::mm", "cpu_op"), 0, 0, 100});
    const std::string args =
        R"({"Input type":["float"],"Input Dims":[[)" + std::to_string(elements) + "]]}";
    model::TrackId worker = 0;
    for (const Interval call : calls) {
      events.append({run.labels.intern("gloo:all_reduce", "user_annotation"), ++worker,
                     call.start_ns, call.length_ns()},
                    args);
    }
    return run;
  };
  const model::Run halves = bucketed(4, {{50, 130}, {90, 140}});
  const Diff diff = diff_of(bucketed(8, {{100, 200}}), halves);
  REQUIRE(diff.collectives.size() == 1);
  CHECK(diff.collectives[0].after.calls == 2);
  CHECK(diff.collectives[0].after.total_ns == 80 + 50);
  CHECK(diff.collectives[0].exposed().delta_ns() == 40 - 100);
  CHECK(Analysis(halves).collectives()->totals.at(0).exposed_ns == 40);

  // A call that slows down within another one still shows.
  const Diff slower =
      diff_of(bucketed(4, {{0, 900}, {10, 110}}), bucketed(4, {{0, 900}, {10, 810}}));
  REQUIRE(slower.collectives.size() == 1);
  CHECK(slower.collectives[0].after.total_ns - slower.collectives[0].before.total_ns == 700);
}

TEST_CASE("noise is seldom called a change, and a real change nearly always is") {
  for (const int steps : {2, 3, 5, 10, 50}) {
    CAPTURE(steps);
    CHECK(changes_called(steps, 1) <= 32);  // 5% is 20, give or take 4.
  }
  CHECK(changes_called(10, 1.4) >= 380);
  CHECK(changes_called(50, 1.12) >= 380);
}

TEST_CASE("a warm-up step neither makes nor hides a change") {
  const model::Run before = stepped_run({9000, 900, 902, 898, 901, 899});
  CHECK(diff_of(before, stepped_run({900, 901, 899, 900, 902})).verdict == Outcome::kSame);
  CHECK(diff_of(before, stepped_run({1000, 1001, 999, 1000, 1002})).verdict == Outcome::kSlower);
}

TEST_CASE("steps that vary alike in both runs are no noise") {
  const Diff diff =
      diff_of(stepped_run({900, 1900, 400, 2900}), stepped_run({1000, 2100, 450, 3200}));
  CHECK(diff.verdict == Outcome::kSlower);
}

TEST_CASE("a step that the window cuts is left out") {
  const Interval window = {test::kSampleEpochNs, test::kSampleEpochNs + 2'500'000};
  const RunSummary summary = summarise_run(stepped_run({900, 900, 900}), window);
  CHECK(summary.steps.samples.size() == 2);
  CHECK(summary.whole.samples.at(0).time_ns == 2'500'000);
  CHECK(summary.whole.collectives.begin()->second.exposed_ns == 200'000);
}

TEST_CASE("unlike runs get no verdict and pass no gate, unless the user insists") {
  model::Run before = stepped_run({900, 900});
  before.ranks[0].attributes["device_properties"] = R"([{"name":"A100"}])";
  model::Run after = stepped_run({900, 900});
  std::string code;
  SUBCASE("ranks") {
    after = stepped_run({900, 900}, 2);
    code = "different_ranks";
  }
  SUBCASE("devices") {
    after.ranks[0].attributes["device_properties"] = R"([{"name":"V100"}])";
    code = "different_devices";
  }
  SUBCASE("pacing") {
    after.attributes[model::attribute::kPacedLink] = "500 MB/s";
    code = "different_pacing";
  }
  SUBCASE("work") {
    after = stepped_run({900, 900}, 1, "convolution");
    code = "different_work";
  }
  const Diff diff = diff_of(before, after);
  CHECK(diff.verdict == Outcome::kIncomparable);
  CHECK(tells_of(diff, code));
  CHECK_THROWS_AS(exceeds_limit(diff, {}, 5), Error);
  CHECK(diff_of(before, after, {.anyway = true}).verdict == Outcome::kSame);
}

TEST_CASE("sweeps are compared at the sizes that both have") {
  const model::Run before = sweep_run({{8, 1}, {64, 4}, {512, 16}, {4096, 50}});
  const Diff diff = diff_of(before, sweep_run({{8, 2}, {64, 8}, {512, 32}}));
  CHECK(diff.metric == Metric::kBenchTime);
  CHECK(diff.verdict == Outcome::kSlower);
  REQUIRE(diff.headline);
  CHECK(diff.headline->change.before_ns == doctest::Approx(4000));
  CHECK(diff.headline->change.after_ns == doctest::Approx(8000));
  CHECK(tells_of(diff, "different_points"));
  CHECK(diff_of(before, sweep_run({{8, 1.3}, {64, 3.5}, {512, 19}, {4096, 51}})).verdict ==
        Outcome::kSame);
  CHECK(diff_of(before, sweep_run({{16, 1}})).verdict == Outcome::kIncomparable);
  CHECK_THROWS_AS(summarise_run(sweep_run({{8, -1}})), Error);
}

}  // namespace weft::analysis
