#include <doctest/doctest.h>

#include <numeric>
#include <random>

#include "profiler/analysis/report.h"
#include "profiler/analysis/whatif/changes.h"
#include "tests/profiler/analysis/collectives/job.h"
#include "weft/error.h"

namespace weft::analysis {
namespace {

constexpr const char* kAllReduce = "ncclDevKernel_AllReduce_Sum_f32";
constexpr model::TrackId kGemmStream = BuiltJob::kCompute;

BuiltJob job_on_one_host(int ranks) {
  BuiltJob job(ranks);
  for (model::Rank& rank : job.run.ranks) rank.attributes[model::attribute::kHost] = "one";
  return job;
}

/// In whole microseconds.
std::int64_t predicted_us(const model::Run& run, const Changes& changes) {
  const Analysis analysis(run);
  return (replay_with(analysis, StepClock(analysis, kAllTime), changes).predicted.times.mean_ns +
          kUs / 2) /
         kUs;
}

std::int64_t scaled_us(const model::Run& run, std::string_view scale) {
  return predicted_us(run, {.scales = {parse_scale(scale)}});
}

/// Overlapping kernels, collectives and syncs at random, which no real job could produce.
model::Run random_run(std::mt19937& random) {
  const auto below = [&](std::int64_t limit) {
    return static_cast<std::int64_t>(random() % limit);
  };
  BuiltJob job = job_on_one_host(1 + static_cast<int>(below(3)));
  const bool has_steps = below(2) == 0;
  const bool on_host = below(3) == 0;
  for (int rank = 0; rank < std::ssize(job.run.ranks); ++rank) {
    for (std::int64_t at = 0; has_steps && at < 9000; at += 3000) {
      job.host(rank, fmt::format("ProfilerStep#{}", at / 3000), {at, at + 2900});
    }
    for (int i = 0; i < 30; ++i) {
      const std::int64_t at = below(9000);
      const Interval time = Interval{0, below(1500)}.moved_by(at + below(300) - 20);
      constexpr std::array kOnHost = {"gloo:all_reduce", "gloo:send", "gloo:recv", "aten::mm",
                                      "enumerate(DataLoader)"};
      constexpr std::array kOnDevice = {kAllReduce, "gemm", "Memcpy DtoH",
                                        "ncclDevKernel_AllGather"};
      if (on_host) {
        job.add(rank, kOnHost.at(below(5)), "cpu_op", below(3), time);
      } else if (below(6) == 0) {
        job.add(rank, below(2) == 0 ? "cudaDeviceSynchronize" : "cudaStreamWaitEvent",
                "cuda_runtime", BuiltJob::kHost, time);
      } else {
        job.launch(rank, at, kOnDevice.at(below(4)), time, 1 + below(3));
      }
    }
  }
  return std::move(job.run);
}

TEST_CASE("an operator that waits for a functional collective hides none of it") {
  BuiltJob job = job_on_one_host(1);
  job.run.ranks[0].tracks[1] = {"10", "11"};
  job.host(0, "c10d::allreduce_", {0, 10});
  job.add(0, "gloo:all_reduce", "user_annotation", 1, {10, 5000});
  job.host(0, "aten::mm", {20, 6000});
  job.host(0, "_c10d_functional::wait_tensor", {30, 5010});
  job.host(0, "aten::mm", {5020, 5990});
  CHECK(scaled_us(job.run, "communication=0") <= 1100);
}

}  // namespace

TEST_CASE("on any trace, a replay without change is the trace, and the path adds up to the steps") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const model::Run run = random_run(random);
    const Analysis analysis(run);
    const StepClock clock(analysis, kAllTime);
    for (std::uint32_t rank = 0; rank < run.ranks.size(); ++rank) {
      const RankReplay own(analysis, clock.unchanged(), rank);
      REQUIRE(std::ranges::equal(own.schedule, own.graph->nodes, {}, {}, &Node::time));
    }
    const Report report = make_report(analysis);
    const CriticalPath& path = report.path;
    CHECK(std::reduce(path.kinds.begin(), path.kinds.end()) == path.length_ns);
    CHECK(path.length_ns / std::ssize(path.steps) == report.step_ns);
    const Changes all = {{{"host", 0}, {"communication", 3}}, "0", true, true, 1e6, 2};
    CHECK(predicted_us(run, all) >= 0);
    for (const Finding& finding : report.findings) CHECK(finding.gain_ns <= report.step_ns);
  }
}

TEST_CASE("reduced ranks meet when their whole graphs do, whatever the durations") {
  int compared = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const model::Run run = random_run(random);
    const Analysis analysis(run);
    const StepClock clock(analysis, kAllTime);
    if (clock.edges().dropped > 0) continue;
    const Edit shuffle = {[seed](RankScenario& rank) {
      std::mt19937 own(seed + rank.graph().rank());
      for (double& ns : rank.durations_ns) ns *= static_cast<double>(own() % 4);
      return 1;
    }};
    const Replay replay = clock.replay({{shuffle}})[0];
    std::map<std::uint32_t, std::int64_t> last_arrivals_ns;
    for (std::uint32_t rank = 0; rank < run.ranks.size(); ++rank) {
      const RankReplay own(analysis, replay, rank);
      const RankGraph& graph = *own.graph;
      for (NodeId join = graph.first_join; join < graph.nodes.size(); ++join) {
        const std::int64_t ns = own.schedule[graph.call_nodes[graph.nodes[join].event] - 1].end_ns;
        auto& last_ns = last_arrivals_ns.try_emplace(graph.collective_of(join), ns).first->second;
        last_ns = std::max(last_ns, ns);
      }
    }
    for (const auto& last : last_arrivals_ns) {
      REQUIRE(replay.joins[last.first].time_ns == last.second);
      ++compared;
    }
  }
  CHECK(compared > 100);
}

TEST_CASE("the path goes to the rank that came last, and on to its loader") {
  BuiltJob job = job_on_one_host(2);
  for (int rank = 0; rank < 2; ++rank) {
    for (std::int64_t at = 0; at < 3000; at += 1000) {
      const std::int64_t loaded = at + (rank == 1 ? 400 : 100);
      job.host(rank, fmt::format("ProfilerStep#{}", at / 1000), {at, at + 1000});
      job.add(rank, "enumerate(DataLoader)#next", "user_annotation", BuiltJob::kHost, {at, loaded});
      job.launch(rank, loaded, "gemm", {loaded + 5, loaded + 505}, kGemmStream);
      job.launch(rank, loaded + 2, kAllReduce, {loaded + 505, at + 995});
      job.add(rank, "cudaDeviceSynchronize", "cuda_runtime", BuiltJob::kHost,
              {loaded + 4, at + 1000});
    }
  }
  const Report report = make_report(Analysis(job.run));
  CHECK(report.path.of(TimeKind::kDataLoading) == 3 * 400 * kUs);
  CHECK(report.path.of(TimeKind::kCompute) == 3 * 500 * kUs);
  CHECK(report.path.of(TimeKind::kCommunication) == 3 * 90 * kUs);
  CHECK(report.path.of(TimeKind::kUnknown) == 0);
  CHECK(report.findings.at(0).kind == "data_loading");
  CHECK(report.findings[0].ranks == std::vector<std::uint32_t>{1});
  CHECK(report.findings[0].gain_ns == 400 * kUs);
  CHECK(scaled_us(job.run, "data_loading=0@1") == 700);
  CHECK(scaled_us(job.run, "data_loading=0@0") == 1000);
  CHECK(scaled_us(job.run, "*DataLoader*=0.5") == 800);
  CHECK(scaled_us(job.run, "communication=0") == 910);
  CHECK(predicted_us(job.run, {.like_peers = "1"}) == 700);
}

TEST_CASE("a bucket that never blocked is waited for by the optimizer, not by the next kernel") {
  BuiltJob job = job_on_one_host(1);
  job.launch(0, 0, "backward_a", {100, 200}, kGemmStream);
  job.host(0, "torch::autograd::AccumulateGrad", {5, 15});
  job.launch(0, 10, kAllReduce, {200, 300});
  job.launch(0, 20, "backward_b", {200, 400}, kGemmStream);
  job.launch(0, 30, "backward_c", {400, 600}, kGemmStream);
  job.add(0, "Optimizer.step#SGD.step", "user_annotation", BuiltJob::kHost, {40, 50});
  job.launch(0, 42, "sgd", {600, 700}, kGemmStream);
  CHECK(scaled_us(job.run, "communication=3") == 600);  // It ends at 500, still hidden.
  CHECK(scaled_us(job.run, "communication=6") == 800);  // It ends at 800, and then 100 more.
}

TEST_CASE("free communication gains nothing where the host cannot keep up") {
  BuiltJob job = job_on_one_host(1);
  for (std::int64_t at = 0; at < 1000; at += 100) {
    job.launch(0, at, "gemm", {at + 5, at + 25}, kGemmStream);
    job.launch(0, at + 50, kAllReduce, {at + 55, at + 85}, kGemmStream);
  }
  job.launch(0, 1000, "gemm", {1005, 1025}, kGemmStream);
  CHECK(scaled_us(job.run, "communication=0") == 1020);
  CHECK(scaled_us(job.run, "host=0") == 520 + 20);  // The kernels, a microsecond apart.
  const Report report = make_report(Analysis(job.run));
  REQUIRE(report.findings.size() == 1);
  CHECK(report.findings[0].kind == "host_bound");
}

TEST_CASE("a recorded stream wait is an observed edge, even if it never blocked") {
  BuiltJob job = job_on_one_host(1);
  job.launch(0, 0, "side", {10, 50}, 3);
  job.launch(0, 2, "long", {10, 100}, kGemmStream);
  job.add(0, "Stream Wait Event", "cuda_sync", kGemmStream, {4, 4}, R"({"wait_on_stream":24})",
          ++job.links);
  job.launch(0, 6, "next", {100, 110}, kGemmStream);
  CHECK(scaled_us(job.run, "side=5") == 210);
}

TEST_CASE("a trace without launches blames no host, and its steps follow its kernels") {
  BuiltJob job = job_on_one_host(2);
  for (int rank = 0; rank < 2; ++rank) {
    for (std::int64_t at = 0; at < 3000; at += 1000) {
      const std::int64_t ready = at + (rank == 1 ? 900 : 600);
      job.host(rank, fmt::format("ProfilerStep#{}", at / 1000), {at, at + 1000});
      job.add(rank, "gemm", "kernel", kGemmStream, {at, ready});
      job.all_reduce(rank, {ready, at + 1000});
    }
  }
  const Report report = make_report(Analysis(job.run));
  CHECK(report.path.of(TimeKind::kHost) == 0);
  CHECK(report.findings.at(0).kind == "late_rank");
  CHECK(report.findings[0].gain_ns == 300 * kUs);
}

TEST_CASE("a rank that is slow only once gains all of that once") {
  BuiltJob job = job_on_one_host(2);
  for (int rank = 0; rank < 2; ++rank) {
    job.launch(rank, 0, "gemm", {10, 110}, kGemmStream);
    job.launch(rank, 2, kAllReduce, {110, 120}, kGemmStream);
    job.launch(rank, 4, "gemm", {120, rank == 1 ? 820 : 220}, kGemmStream);
    job.launch(rank, 6, kAllReduce, {rank == 1 ? 820 : 220, 830}, kGemmStream);
  }
  CHECK(predicted_us(job.run, {.like_peers = "1"}) == 220);
}

/// Four steps, each a pause, a GEMM, an all-reduce of 100 us and a sync.
model::Run synchronous_job(int ranks, const std::function<std::int64_t(int)>& gemm_us,
                           std::int64_t first_pause_us = 0) {
  BuiltJob job = job_on_one_host(ranks);
  std::int64_t longest_us = 0;
  for (int rank = 0; rank < ranks; ++rank) longest_us = std::max(longest_us, gemm_us(rank));
  for (int rank = 0; rank < ranks; ++rank) {
    for (std::int64_t step = 0, at = 0; step < 4; ++step) {
      const std::int64_t go = at + (step == 0 ? first_pause_us : 0);
      const std::int64_t end = go + 5 + longest_us + 100;
      job.host(rank, fmt::format("ProfilerStep#{}", step), {at, end + 5});
      job.add(rank, "my data_loading", "user_annotation", BuiltJob::kHost, {at, go});
      job.launch(rank, go, "gemm", {go + 5, go + 5 + gemm_us(rank)}, kGemmStream);
      job.launch(rank, go + 2, kAllReduce, {go + 5 + gemm_us(rank), end}, kGemmStream);
      job.add(rank, "cudaDeviceSynchronize", "cuda_runtime", BuiltJob::kHost, {go + 4, end + 5});
      at = end + 5;
    }
  }
  return std::move(job.run);
}

TEST_CASE("a pause in the first step alone is gained, also beside a change to every step") {
  const model::Run run = synchronous_job(
      2, [](int) { return 890; }, 4000);
  CHECK(predicted_us(run, {}) == 2000);
  CHECK(scaled_us(run, "data_loading=0") == 1000);
  CHECK(predicted_us(run, {{{"data_loading", 0}, {"communication", 0.5}}}) == 950);
  CHECK(predicted_us(run, {{{"data_loading", 0}, {"communication", 2}}}) == 1100);
}

TEST_CASE("a first step never starts before its host, however much work the change removes") {
  BuiltJob job = job_on_one_host(1);
  for (std::int64_t step = 0, at = 0; step < 5; ++step, at += 1210) {
    job.host(0, fmt::format("ProfilerStep#{}", step), {at, at + 1210});
    job.add(0, "my data_loading", "user_annotation", BuiltJob::kHost, {at, at + 1200});
    job.launch(0, at + 1200, "gemm", {at + 1205, at + 1905}, kGemmStream);
  }
  CHECK(std::abs(scaled_us(job.run, "data_loading=0") - 700) <= 2);
}

TEST_CASE("ranks that are slow together are named together, though only one comes last") {
  const model::Run run =
      synchronous_job(16, [](int rank) { return rank >= 4 && rank < 10 ? 1500 - rank : 1000; });
  const Finding first = make_report(Analysis(run)).findings.at(0);
  CHECK(first.kind == "late_rank");
  CHECK(first.ranks == std::vector<std::uint32_t>{4, 5, 6, 7, 8, 9});
  CHECK(std::abs(first.gain_ns - 496 * kUs) < kUs);
}

TEST_CASE("a slow rank's finding also gives the gain if its peer takes over half of the excess") {
  const model::Run run = synchronous_job(2, [](int rank) { return rank == 1 ? 1600 : 1000; });
  const Finding first = make_report(Analysis(run)).findings.at(0);
  CHECK(std::abs(first.gain_ns - 600 * kUs) < kUs);
  CHECK(first.advice.ends_with("the gain is 300 us."));
}

TEST_CASE("a host waits for gloo, however much it runs before the worker closes its range") {
  for (const std::int64_t operators : {1, 50}) {
    BuiltJob job = job_on_one_host(1);
    job.run.ranks[0].tracks[1] = {"10", "11"};
    job.host(0, "aten::mm", {0, 1000});
    job.host(0, "torch::autograd::AccumulateGrad", {1000, 1020});
    job.host(0, "c10d::allreduce_", {1005, 1015});
    job.add(0, "gloo:all_reduce", "user_annotation", 1, {1020, 21020 + 20 * operators});
    for (std::int64_t i = 0; i < operators; ++i)
      job.host(0, "aten::copy_", {21020 + 20 * i, 21030 + 20 * i});
    job.host(0, "aten::mm", {23000, 24000});
    CHECK(scaled_us(job.run, "communication=0") <= 4000);
  }
}

TEST_CASE("on a CPU, compute beside a bucket that is merged away runs as fast as it does alone") {
  constexpr std::int64_t kLayers = 40;
  BuiltJob job = job_on_one_host(1);
  job.run.ranks[0].tracks[1] = {"10", "11"};
  const char* shapes = R"({"Input Dims":[[64,64],[64,64]]})";
  const char* bucket = R"({"Input Dims":[[1024]],"Input type":["float"]})";
  std::int64_t at = 0;
  for (int i = 0; i < kLayers; ++i, at += 100) job.host(0, "aten::mm", {at, at + 100}, shapes);
  for (int i = 0; i < kLayers; ++i, at += 220) {
    job.host(0, "torch::autograd::AccumulateGrad", {at, at + 20});
    job.host(0, "c10d::allreduce_", {at + 5, at + 15});
    job.add(0, "gloo:all_reduce", "user_annotation", 1, {at + 20, at + 215}, bucket);
    job.host(0, "aten::mm", {at + 20, at + 220}, shapes);
  }
  // All but the last bucket go, and each gives 100 us back. The last one's bytes may show instead.
  const std::int64_t gain_us = at - predicted_us(job.run, {.bucket_bytes = 1 << 20});
  CHECK(gain_us <= (kLayers - 1) * 100);
  CHECK(gain_us >= (kLayers - 1) * 100 - 195);
}

TEST_CASE("a predicted run without a change has the traced times") {
  BuiltJob job = job_on_one_host(2);
  for (int rank = 0; rank < 2; ++rank) {
    job.host(rank, "aten::mm", {0, 100 + 200 * rank});
    job.host(rank, rank == 0 ? "c10d::send" : "c10d::recv_", {100 + 200 * rank, 110 + 200 * rank});
    job.host(rank, rank == 0 ? "gloo:send" : "gloo:recv", {105 + 200 * rank, 400 + 100 * rank});
    job.host(rank, "aten::mm", {500, 600});
  }
  const Analysis analysis(job.run);
  const model::Run same =
      predicted_run(analysis, replay_with(analysis, StepClock(analysis, kAllTime), {}));
  for (std::size_t rank = 0; rank < 2; ++rank) {
    CHECK(same.ranks[rank].events.start_ns == job.run.ranks[rank].events.start_ns);
    CHECK(same.ranks[rank].events.duration_ns == job.run.ranks[rank].events.duration_ns);
  }
}

TEST_CASE("a scale that means nothing is refused, and one that finds nothing is warned of") {
  for (const char* text : {"compute", "=1", "compute=", "compute=-1", "compute=nan", "compute=inf",
                           "compute=1x", "compute=1@", "compute=1@a"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(parse_scale(text), Error);
  }
  BuiltJob job = job_on_one_host(1);
  job.launch(0, 0, "a=b", {10, 50}, kGemmStream);
  CHECK(scaled_us(job.run, "a=b=2") == 80);
  CHECK_THROWS_WITH(scaled_us(job.run, "compute=2@1"), doctest::Contains("no rank 1"));
  const Analysis analysis(job.run);
  CHECK(replay_with(analysis, StepClock(analysis, kAllTime), {{{"comptue", 2}}}).warnings.size() ==
        1);
}

}  // namespace weft::analysis
