#include <doctest/doctest.h>
#include <fmt/format.h>

#include <random>
#include <utility>

#include "profiler/analysis/report.h"
#include "profiler/analysis/words.h"

namespace weft::analysis {
namespace {

constexpr std::int64_t kUs = 1000;
constexpr model::TrackId kHost = 0;
constexpr model::TrackId kMain = 1;
constexpr model::TrackId kSide = 2;
constexpr const char* kNccl = "ncclDevKernel_AllReduce_Sum_f32_RING_LL";

/// Writes a GPU trace by hand. Times are microseconds.
class Sketch {
 public:
  Sketch() { next_rank(); }

  Sketch& next_rank() {
    model::Rank& rank = run_.ranks.emplace_back();
    rank.number = static_cast<int>(run_.ranks.size()) - 1;
    rank.attributes[model::attribute::kHost] = "one";
    rank.tracks = {{"9", "9"}, {"0", "7"}, {"0", "20"}};
    return *this;
  }
  Sketch& add(const char* name, const char* category, model::TrackId track, Interval us,
              std::int64_t link = model::kNoLink, std::string_view args = {}) {
    run_.ranks.back().events.append(
        {run_.labels.intern(name, category), track, us.start_ns * kUs, us.length_ns() * kUs, link},
        args);
    return *this;
  }
  Sketch& launch(std::int64_t at_us, const char* name, model::TrackId stream, Interval us,
                 const char* category = "kernel") {
    add("cudaLaunchKernel", "cuda_runtime", kHost, {at_us, at_us + 1}, ++link_);
    return add(name, category, stream, us, link_, R"({"grid":[8,1,1],"block":[64,1,1]})");
  }
  Sketch& wait_for_stream(int stream) {
    return add("Stream Wait Event", "cuda_sync", kMain, {5, 5}, ++link_,
               fmt::format(R"({{"wait_on_stream":{},"stream":7}})", stream));
  }
  Report report(Interval window = kAllTime) const { return make_report(run_, window); }
  Exposure exposure() const { return report().ranks.at(0).exposure; }

 private:
  model::Run run_;
  std::int64_t link_ = 0;
};

/// A GEMM until 100, and an all-reduce beside it that goes on until 300.
Sketch exposed_for_200us() {
  Sketch sketch;
  sketch.launch(0, "gemm", kMain, {10, 100}).launch(2, kNccl, kSide, {50, 300});
  return sketch;
}

void check_cause(const Sketch& sketch, Cause cause, bool is_observed) {
  const CauseTotal total = sketch.exposure().of(cause);
  CHECK(total.ns == 200 * kUs);
  CHECK(total.observed_ns == (is_observed ? total.ns : 0));
}

/// Twelve GEMMs alone, of 100 us, and twelve beside communication.
OverlapCost cost_of_twins(std::int64_t overlapped_us, const char* solo_args, const char* args) {
  Sketch sketch;
  sketch.launch(0, kNccl, kSide, {12'000, 24'000});
  for (std::int64_t at = 0; at < 24'000; at += 1000) {
    const bool is_solo = at < 12'000;
    sketch.add("aten::mm", "cpu_op", kHost, {at + 2, at + 9}, model::kNoLink,
               is_solo ? solo_args : args);
    sketch.launch(at + 3, "gemm", kMain, {at + 10, at + 10 + (is_solo ? 100 : overlapped_us)});
  }
  return sketch.report().overlap_cost;
}

}  // namespace

TEST_CASE("a step's parts equal a count of microseconds, and its causes add up") {
  for (unsigned seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Sketch sketch;
    sketch.add("ProfilerStep#1", "user_annotation", kHost, {0, 10});
    sketch.add("ProfilerStep#2", "user_annotation", kHost, {10, 20});
    std::array<unsigned, 100> doing{};  // Bits for compute, communication and copies.
    for (int i = 0; i < 14; ++i) {
      const auto kind = static_cast<unsigned>(random() % 3);
      const auto start = static_cast<std::int64_t>(20 + random() % 60);
      const Interval us = {start, start + 1 + static_cast<std::int64_t>(random() % 15)};
      sketch.launch(i % 2 == 0 ? 5 : 15, std::array{"gemm", kNccl, "Memset"}[kind],
                    kind == 1 || (kind == 2 && random() % 2 == 0) ? kSide : kMain, us,
                    kind == 2 ? "gpu_memset" : "kernel");
      for (auto now = us.start_ns; now < us.end_ns; ++now) doing[now] |= 1U << kind;
    }
    if (seed % 2 == 0) sketch.launch(15, "gemm", kSide, {200, 300});  // Now that stream computes.
    const RankReport rank = sketch.report().ranks.at(0);
    const Breakdown& time = rank.steps.at(0).time;
    CHECK(time.span.end_ns == rank.steps.at(1).time.span.start_ns);
    const std::int64_t zero_ns = rank.steps.at(0).host.start_ns;
    std::array<std::int64_t, 8> counted_ns{};
    for (auto now_ns = time.span.start_ns; now_ns < time.span.end_ns; now_ns += kUs) {
      counted_ns[doing.at((now_ns - zero_ns) / kUs)] += kUs;
    }
    CHECK(time.idle_ns == counted_ns[0]);
    CHECK(time.compute_only_ns == counted_ns[1] + counted_ns[5]);
    CHECK(time.exposed_comm_ns == counted_ns[2] + counted_ns[6]);
    CHECK(time.overlapped_ns == counted_ns[3] + counted_ns[7]);
    CHECK(time.copy_ns == counted_ns[4]);
    std::int64_t explained_ns = 0;
    for (const CauseTotal& total : rank.exposure.totals) explained_ns += total.ns;
    CHECK(explained_ns == rank.figures.exposed_comm_ns());
  }
}

TEST_CASE("compute that was queued in time was waiting for the result") {
  check_cause(exposed_for_200us().launch(6, "gemm", kMain, {302, 400}), Cause::kResultNeeded,
              false);
}

TEST_CASE("a recorded wait on the right stream, or a blocked host, makes that observed") {
  check_cause(exposed_for_200us().wait_for_stream(20).launch(6, "gemm", kMain, {302, 400}),
              Cause::kResultNeeded, true);
  check_cause(exposed_for_200us().wait_for_stream(21).launch(6, "gemm", kMain, {302, 400}),
              Cause::kResultNeeded, false);
  check_cause(exposed_for_200us()
                  .add("cudaStreamSynchronize", "cuda_runtime", kHost, {6, 305})
                  .launch(310, "gemm", kMain, {315, 400}),
              Cause::kResultNeeded, true);
}

TEST_CASE("compute that was launched too late blames the host, and none at all nobody") {
  check_cause(exposed_for_200us().launch(310, "gemm", kMain, {315, 400}), Cause::kLateLaunch, true);
  check_cause(exposed_for_200us(), Cause::kUnknown, false);
}

TEST_CASE("waiting for a peer wins over the compute stream, and a window cuts both") {
  Sketch sketch;
  sketch.launch(0, "gemm", kMain, {10, 100}).launch(2, kNccl, kMain, {100, 500}).next_rank();
  sketch.launch(0, "slow_gemm", kMain, {10, 400}).launch(2, kNccl, kMain, {400, 500});
  const Report report = sketch.report();
  CHECK(report.ranks[0].exposure.of(Cause::kPeerWait).ns == 300 * kUs);
  CHECK(report.ranks[0].exposure.of(Cause::kComputeStream).ns == 100 * kUs);
  REQUIRE(report.findings.size() >= 2);
  CHECK(report.findings[0].kind == "late_rank");
  CHECK(report.findings[0].cost_ns == 150 * kUs);
  CHECK(report.findings[0].window == Interval{100 * kUs, 500 * kUs});
  CHECK(report.findings[0].message.find("slow_gemm") != std::string::npos);

  const Report late = sketch.report({450 * kUs, 600 * kUs});
  CHECK(late.findings.at(0).kind == "compute_stream");
  CHECK(late.findings.at(0).cost_ns == 50 * kUs);
  CHECK(sketch.report({0, 90 * kUs}).collectives->matched.empty());
}

TEST_CASE("advice is given only if its own replay gains 3% of the step") {
  const auto report_with = [](std::int64_t exposed_us) {
    Sketch sketch;
    sketch.launch(0, "work", kMain, {10, 5000}).launch(2, kNccl, kMain, {5000, 5000 + exposed_us});
    return sketch.launch(4, "work", kMain, {5000 + exposed_us, 10'010}).report();
  };
  CHECK(report_with(580).findings.empty());  // The advice is to halve it.
  CHECK(report_with(620).findings.at(0).gain_ns == 310 * kUs);
}

TEST_CASE("ranks that take turns at being late are not named") {
  Sketch sketch;
  for (int rank = 0; rank < 2; ++rank) {
    if (rank > 0) sketch.next_rank();
    for (std::int64_t turn = 0; turn < 4; ++turn) {
      const std::int64_t at = turn * 1000;
      const std::int64_t ready = at + (turn % 2 == rank ? 900 : 100);
      sketch.launch(at, "gemm", kMain, {at + 5, ready});
      sketch.launch(at + 2, kNccl, kMain, {ready, at + 910});
    }
  }
  CHECK(sketch.report().findings.at(0).kind == "uneven_arrival");
}

TEST_CASE("on the host, a thread that wakes just before gloo's span ends was waiting for it") {
  const auto resuming_at = [](std::int64_t us) {
    Sketch sketch;
    sketch.add("aten::mm", "cpu_op", kHost, {0, 1000})
        .add("torch::autograd::AccumulateGrad", "cpu_op", kHost, {990, 1000})
        .add("c10d::allreduce_", "cpu_op", kHost, {992, 998})
        .add("gloo:all_reduce", "user_annotation", kSide, {1000, 51'000})
        .add("aten::copy_", "cpu_op", kHost, {us, 60'000});
    return sketch.report();
  };
  const Report woken = resuming_at(49'000);
  CHECK(woken.findings.at(0).kind == "result_needed");
  CHECK(woken.findings[0].cost_ns == 48'000 * kUs);
  const Report paused = resuming_at(9'000);
  CHECK(paused.ranks[0].exposure.of(Cause::kLateLaunch).ns == 8'000 * kUs);
  CHECK(paused.findings.at(0).kind == "host_code");
  CHECK(paused.findings[0].advice.find("CUDA") == std::string::npos);
}

TEST_CASE("overlapped kernels are compared only with twins of the same input shapes") {
  const char* small = R"({"Input Dims":[[8,8],[8,8]],"Ev Idx":1})";
  const OverlapCost cost = cost_of_twins(150, small, small);
  REQUIRE(cost.estimate);
  CHECK(cost.estimate->slowdown == 1.5);
  CHECK(cost.estimate->cost_ns == 12 * (50 * kUs));
  CHECK(cost.coverage_pct() == 100);

  CHECK_FALSE(cost_of_twins(150, small, R"({"Input Dims":[[8,8],[8,9]]})").estimate);
  CHECK_FALSE(cost_of_twins(150, "", "").estimate);
  CHECK_FALSE(cost_of_twins(84, small, small).estimate);
}

TEST_CASE("a finding's window is spelled as --window takes it, and loses nothing") {
  CHECK(window_text({0, 812}) == "0:0.82us");
  CHECK(window_text({1'234'567, 4'500'001}) == "1.2ms:4.6ms");
  CHECK(window_text({-1'500, 98'500}) == "-2us:99us");
}

}  // namespace weft::analysis
