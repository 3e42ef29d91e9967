#include "profiler/analysis/steps/steps.h"

#include <doctest/doctest.h>

#include <random>

#include "profiler/analysis/figures/breakdown.h"
#include "profiler/analysis/ranks/launches.h"
#include "profiler/analysis/selection.h"
#include "profiler/analysis/sorting.h"
#include "weft/error.h"

namespace weft::analysis {
namespace {

constexpr model::TrackId kMain = 0, kBackward = 1, kStream = 2;

struct Job {
  Job() { run.ranks.push_back({.tracks = {{"10", "10"}, {"10", "11"}, {"0", "7"}}}); }

  model::EventId add(std::string_view name, std::string_view category, model::TrackId track,
                     Interval time, std::int64_t link = model::kNoLink) {
    return run.ranks[0].events.append(
        {run.labels.intern(name, category), track, time.start_ns, time.length_ns(), link});
  }
  std::vector<model::EventId> launches() const {
    return find_launches(*Analysis(run).ranks().load(0));
  }
  RankSteps steps(std::string_view name = {}) const {
    return Analysis(run, {.step_name = std::string(name)}).steps().ranks[0];
  }

  model::Run run;
};

/// The device runs a whole step behind the host.
Job lagging_job() {
  Job job;
  job.add("ProfilerStep#3", "user_annotation", kMain, {0, 100});
  job.add("ProfilerStep#4", "user_annotation", kMain, {100, 200});
  job.add("early", "kernel", kStream, {5, 20}, 99);
  job.add("cudaGraphLaunch", "cuda_runtime", kMain, {10, 20}, 1);
  job.add("cuLaunchKernel", "cuda_driver", kBackward, {110, 120}, 2);
  job.add("ProfilerStep#3", "gpu_user_annotation", kStream, {120, 190});
  job.add("gemm", "kernel", kStream, {120, 150}, 1);
  job.add("ncclKernel", "kernel", kStream, {150, 190}, 1);
  job.add("gemm", "kernel", kStream, {230, 237}, 2);
  return job;
}

}  // namespace

TEST_CASE("device work belongs to the step that launched it, graphs included") {
  const Job job = lagging_job();
  const model::EventId none = kNoEvent;
  CHECK(job.launches() == std::vector<model::EventId>{none, none, none, none, none, none, 3, 3, 4});
  const RankSteps found = job.steps();
  REQUIRE(found.steps.size() == 2);
  CHECK(found.steps[0].number == 3);
  CHECK(found.steps[0].host == Interval{0, 100});
  CHECK(found.steps[0].device == Interval{120, 190});
  CHECK(found.steps[1].device == Interval{230, 237});
  CHECK(find_all_owners(*Analysis(job.run).ranks().load(0), found) ==
        std::vector<StepIndex>{0, 1, kNoStep, 0, 1, 0, 0, 0, 1});
  CHECK(found.unlaunched_work == 1);
}

TEST_CASE("a search near a hint finds the partition point, wherever the hint is") {
  for (std::vector<std::size_t> items; items.size() < 20; items.push_back(items.size())) {
    for (std::size_t point = 0; point <= items.size(); ++point) {
      for (std::size_t hint = 0; hint <= items.size() + 1; ++hint) {
        REQUIRE(partition_point_near(items, hint, [&](std::size_t i) { return i < point; }) ==
                point);
      }
    }
  }
}

TEST_CASE("merging runs sorts as std::stable_sort does") {
  using Item = std::pair<unsigned, std::size_t>;
  const auto less = [](const Item& a, const Item& b) { return a.first < b.first; };
  std::mt19937 random(1);
  for (unsigned round = 0; round < 200; ++round) {
    std::vector<Item> items;
    for (unsigned key = 0; items.size() < 3 * std::size_t{round}; key += random() % 2) {
      if (random() % (round % 60 + 1) == 0) key = random() % 50;
      items.emplace_back(key, items.size());
    }
    std::vector<Item> expected = items;
    std::stable_sort(expected.begin(), expected.end(), less);
    sort_by_merging_runs(items, less);
    REQUIRE(items == expected);
  }
}

TEST_CASE("a correlation id joins only events of one process") {
  Job job;
  job.run.ranks[0].tracks = {{"10", "10"}, {"20", "20"}, {"10/0", "7"}, {"20/0", "7"}};
  job.add("launch", "cuda_runtime", 0, {0, 1}, 5);
  job.add("launch", "cuda_runtime", 1, {2, 3}, 5);
  job.add("launch", "cuda_runtime", 1, {4, 5}, 6);
  job.add("gemm", "kernel", 2, {10, 20}, 5);
  job.add("gemm", "kernel", 3, {10, 20}, 5);
  job.add("gemm", "kernel", 2, {20, 30}, 6);
  CHECK(job.launches() ==
        std::vector<model::EventId>{kNoEvent, kNoEvent, kNoEvent, 0, 1, kNoEvent});
}

TEST_CASE("an event's parent is the last-begun slice of its track that holds it") {
  std::mt19937 random(5);
  Job job;
  for (int i = 0; i < 300; ++i) {
    const std::int64_t start = i * 7 % 300;
    job.add("op", "cpu_op", random() % 2, {start, start + static_cast<int>(random() % 60)});
  }
  const model::Events& events = job.run.ranks[0].events;
  const auto holder_of = [&](model::EventId inner) {
    model::EventId best = kNoEvent;
    for (model::EventId outer = 0; outer < events.size(); ++outer) {
      const bool holds = events.track[outer] == events.track[inner] &&
                         events.start_ns[outer] < events.start_ns[inner] &&
                         events.end_ns(outer) >= events.end_ns(inner);
      if (holds && (best == kNoEvent || events.start_ns[outer] > events.start_ns[best]))
        best = outer;
    }
    return best;
  };
  for (const model::EventId stride : {1, 41}) {
    std::vector<model::EventId> wanted;
    for (model::EventId event = 0; event < events.size(); event += stride) wanted.push_back(event);
    const Nesting nesting(*Analysis(job.run).ranks().load(0), wanted);
    for (const model::EventId event : wanted) {
      for (model::EventId inner = event; inner != kNoEvent; inner = holder_of(inner)) {
        CHECK(nesting.parent(inner) == holder_of(inner));
      }
    }
  }
}

TEST_CASE("a chosen range marks steps, counted from 0 unless it states a number") {
  Job job;
  job.add("train", "nvtx", kMain, {50, 90});
  job.add("train", "nvtx", kMain, {60, 70});
  job.add("training", "nvtx", kMain, {100, 110});
  job.add("train, op_id = 4", "nvtx", kMain, {0, 40});
  job.add("train 17", "nvtx", kMain, {200, 210});
  job.add("gemm", "kernel", kStream, {55, 95});
  const RankSteps found = job.steps("train");
  REQUIRE(found.steps.size() == 3);
  CHECK(found.steps[1].number == 1);
  CHECK(found.steps[1].device == Interval{55, 95});
  CHECK(found.steps[2].number == 17);
  CHECK(found.is_by_time);
  CHECK(job.steps().steps.empty());
}

TEST_CASE("choosing steps keeps what they own, and says what no step owns") {
  Job job = lagging_job();
  CHECK_THROWS_WITH(Analysis(job.run, {.steps = "5"}), doctest::Contains("Choose from 3-4"));
  CHECK_THROWS_WITH(Analysis(job.run, {.steps = "3", .step_name = "x"}),
                    doctest::Contains("--step-name"));
  CHECK_THROWS_AS(Selection{.steps = "4-3"}.check(), Error);
  const Analysis analysis(job.run, {.steps = "3"});
  const RankFigures figures = measure(analysis)[0];
  CHECK(figures.compute_ns == 30);
  CHECK(figures.comm_ns == 40);
  REQUIRE(analysis.warnings().size() == 1);
  CHECK(analysis.warnings()[0].code == "work_without_step");
}

}  // namespace weft::analysis
