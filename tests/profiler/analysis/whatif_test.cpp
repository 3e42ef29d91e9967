#include "profiler/analysis/whatif/whatif.h"

#include <doctest/doctest.h>

#include <algorithm>

#include <fmt/format.h>
#include "profiler/analysis/analysis.h"

namespace weft::analysis {
namespace {

constexpr std::int64_t kMicro = 1000;

/// A run written by hand, whose calls have weft's own payload or PyTorch's args. Times are in
/// microseconds.
struct PairJob {
  explicit PairJob(int ranks = 1) {
    for (int number = 0; number < ranks; ++number) {
      run.ranks.push_back({number, {{"host", "one"}}, {{"0", "7"}, {"0", "8"}, {"10", "10"}}});
    }
  }

  model::EventId add(std::string_view name, std::string_view category, model::TrackId track,
                     Interval us, std::string_view args = {}, std::int64_t link = model::kNoLink) {
    return run.ranks[rank].events.append({run.labels.intern(name, category), track,
                                          us.start_ns * kMicro, us.length_ns() * kMicro, link},
                                         args);
  }
  void kernel(std::string_view name, Interval us) { add(name, "kernel", 0, us); }
  void launched_gemm(Interval us, const std::string& dims) {
    add("aten::addmm", "cpu_op", 2, {us.start_ns - 3, us.start_ns},
        R"({"Input Dims":)" + dims + "}");
    add("cudaLaunchKernel", "cuda_runtime", 2, {us.start_ns - 2, us.start_ns - 1}, {}, us.start_ns);
    add("nvjet_tst_64x64", "kernel", 0, us, {}, us.start_ns);
  }
  void call(std::string_view op, Interval us, std::int64_t elems = 0, const char* type = "Float") {
    const std::string sizes =
        fmt::format(R"(,"dtype":"{}","In msg nelems":{},"Out msg nelems":{})", type,
                    op == "allgather" ? elems / group_size : elems, elems);
    add("ncclKernel", "kernel", 1, us,
        fmt::format(R"({{"Collective name":"{}","Process Group Name":"0","Group size":{}{}}})", op,
                    group_size, elems > 0 ? sizes : ""));
  }
  std::optional<Prediction> find(std::string_view kind, Interval window = kAllTime) const {
    const Analysis analysis(run);
    for (const Prediction& one : predict(analysis, StepClock(analysis, window))) {
      if (one.kind == kind) return one;
    }
    return std::nullopt;
  }
  Prediction get(std::string_view kind) const {
    const std::optional<Prediction> found = find(kind);
    REQUIRE(found);
    return found.value_or(Prediction{});
  }

  model::Run run;
  std::size_t rank = 0;
  int group_size = 4;
};

constexpr const char* kFuseGather = "fuse_all_gather_matmul";
constexpr const char* kFuseScatter = "fuse_matmul_reduce_scatter";
constexpr const char* kFuseReduce = "fuse_matmul_all_reduce";
constexpr const char* kCoalesced = "coalesce_all_reduces";

bool warns_of(const Prediction& prediction, std::string_view words) {
  return prediction.caveat.find(words) != std::string::npos;
}

}  // namespace

// On a GPU with 4 ranks, 1,004 us of GEMM are four blocks, which run on 116 of 132 SMs. Three are
// handed over, in 8 us each: 1,004 * 132 / 116 + 3 * 8 = 1,166.483 us.
constexpr std::int64_t kFusedNs = 1'166'483;

TEST_CASE("a gather hides behind the GEMM after it") {
  PairJob job;
  job.call("allgather", {0, 600});
  job.kernel("ampere_sgemm_128x64_nn", {600, 1604});
  const Prediction fused = job.get(kFuseGather);
  CHECK(fused.steps == 0);
  CHECK(fused.count == 1);
  CHECK(fused.before_ns == 1'604'000);
  CHECK(fused.after.ns == kFusedNs);
  // Half and twice the losses, which leaves 124 and 100 SMs, and 3% of the pair.
  CHECK(fused.after.low_ns == 1'068'774 + 12'000 - 48'120);
  // With one rank's trace, all 600 us may be waiting.
  CHECK(fused.after.high_ns == 1'325'280 + 48'000 + 48'120 + 600'000);
  CHECK(fused.total_saving_ns == 1'604'000 - kFusedNs);
  CHECK(fused.evidence.size() == 2);
  CHECK(fused.window == Interval{0, 1'604'000});
  CHECK(warns_of(fused, "No GPU run has validated"));
  CHECK_FALSE(job.find(kFuseScatter));
  CHECK_FALSE(job.find(kFuseGather, {700'000, 2'000'000}));
}

TEST_CASE("fusing cures no wait for a peer, and hides only half of an all-reduce") {
  PairJob scatter(4);
  for (scatter.rank = 0; scatter.rank < 4; ++scatter.rank) {
    const std::int64_t start = scatter.rank == 3 ? 300 : 0;
    scatter.kernel("Cijk_Alik_Bljk", {start, start + 1004});
    scatter.call("reduce_scatter", {start + 1004, 1904});
  }
  CHECK(scatter.get(kFuseScatter).after.ns == kFusedNs + 300'000);
  CHECK(scatter.get(kFuseScatter).saving().low_ns > 0);
  scatter.run.ranks.resize(1);
  CHECK(scatter.get(kFuseScatter).saving().low_ns < 0);
  CHECK(warns_of(scatter.get(kFuseScatter), "waiting counts as transfer"));

  PairJob reduce;
  reduce.kernel("sm90_xmma_gemm_bf16", {0, 1004});
  reduce.call("allreduce", {1004, 2204});
  CHECK(reduce.get(kFuseReduce).after.ns == kFusedNs + 600'000 + 12'000);
  reduce.add("torch::autograd::AccumulateGrad", "cpu_op", 2, {0, 9});
  reduce.add("cudaLaunchKernel", "cuda_runtime", 2, {2, 3}, {}, 1);
  reduce.run.ranks[0].events.link[1] = 1;
  CHECK_FALSE(reduce.find(kFuseReduce));
}

TEST_CASE("splitting a tiny GEMM is predicted to lose") {
  PairJob job;
  job.call("allgather", {0, 3});
  job.kernel("gemm", {3, 23});
  // A hand-off and the first block's latency, then three blocks of 5 * 132 / 116 us, handed over.
  CHECK(job.get(kFuseGather).after.ns == 8'000 + 12'000 + 17'069 + 3 * 8'000);
  CHECK(job.get(kFuseGather).saving().high_ns < 0);
}

TEST_CASE("neighbours that do not feed each other are no pair") {
  PairJob job;
  std::int64_t elems = 0;
  SUBCASE("real work lies between") {
    job.kernel("layer_norm", {600, 900});
    job.kernel("gemm", {900, 1900});
  }
  SUBCASE("the gather is hidden already") {
    job.kernel("softmax", {0, 500});
    job.kernel("gemm", {600, 1600});
  }
  SUBCASE("the GEMM comes long after") { job.kernel("gemm", {9000, 10'000}); }
  SUBCASE("it is an embedding") { job.kernel("fbgemm_gpu::permute", {600, 1600}); }
  SUBCASE("the gathered matrix is not its A") {
    elems = 32L * 16;
    job.launched_gemm({600, 1600}, "[[16],[64,32],[32,16],[],[]]");
  }
  SUBCASE("the group has one rank") {
    job.group_size = 1;
    job.kernel("gemm", {600, 1600});
  }
  job.call("allgather", {0, 600}, elems);
  CHECK_FALSE(job.find(kFuseGather));
}

TEST_CASE("shapes tell which GEMMs share a gather") {
  PairJob job;
  job.call("allgather", {0, 600}, 64L * 32);
  job.launched_gemm({600, 1000}, "[[16],[64,32],[32,16],[],[]]");
  job.launched_gemm({1000, 1604}, "[[24], [64, 32], [32, 24], [], []]");
  job.launched_gemm({1604, 2000}, "[[8],[64,24],[24,8],[],[]]");
  CHECK(job.get(kFuseGather).evidence.size() == 3);
  CHECK_FALSE(warns_of(job.get(kFuseGather), "shape"));
}

TEST_CASE("on the host each part of a GEMM packs B again, and the mean step is given") {
  PairJob job;
  for (const StepIndex step : {0, 1, 2}) {
    const std::int64_t start = step * 100'000L;
    job.add("ProfilerStep#" + std::to_string(step), "user_annotation", 0, {start, start + 50'000});
    job.add(
        "all_gather", "weft_comm", 0, {start, start + 1000},
        fmt::format(R"({{"op":"all_gather","communicator":"1","ranks":2,"sequence":{}}})", step));
    job.add("gemm", "weft_compute", 0, {start + 1000, start + 11'000}, R"({"bytes":4000000})");
  }
  const Prediction fused = job.get(kFuseGather);
  CHECK(fused.steps == 2);  // The last one lacks the pause that follows the others.
  CHECK(fused.before_ns == 100'000'000);
  // The transfer is hidden, for B once more and one handoff.
  CHECK(fused.after.ns == 99'000'000 + 1'000'000 + 30'000);
  CHECK_FALSE(warns_of(fused, "GPU"));
}

TEST_CASE("a run of small all-reduces pays its fixed cost once") {
  PairJob job;
  const auto add_calls = [&](std::int64_t third_elems, const char* fourth_type) {
    job.run.ranks[0].events = {};
    for (std::int64_t i = 0; i < 6; ++i) {
      job.call("allreduce", {i * 30, i * 30 + 20}, i == 2 ? third_elems : 5000,
               i == 3 ? fourth_type : "Float");
    }
  };
  add_calls(5000, "Float");
  const Prediction joined = job.get(kCoalesced);
  CHECK(joined.count == 6);  // Each is rounded to a nanosecond.
  CHECK(std::abs(joined.saving().ns - 5 * 19'000) <=
        joined.count);  // The bytes take 1 us of each 20.
  CHECK(std::abs(joined.saving().low_ns - 5 * 5'000) <= joined.count);
  CHECK(joined.after.low_ns <= joined.after.ns);

  SUBCASE("but not across a GEMM") { job.kernel("gemm", {82, 88}); }
  SUBCASE("nor a large call") { add_calls(1 << 18, "Float"); }
  SUBCASE("nor another type") { add_calls(5000, "Int"); }
  CHECK_FALSE(job.find(kCoalesced));
}

TEST_CASE("the bounds remove the waiting, or all waiting for transfers") {
  PairJob job(2);
  job.group_size = 2;
  job.kernel("work", {0, 100});
  job.call("allreduce", {100, 1000});
  job.rank = 1;
  job.kernel("work", {0, 700});
  job.call("allreduce", {700, 1000});
  const Prediction punctual = job.get("no_straggler");
  CHECK(punctual.is_bound);
  CHECK(punctual.before_ns == 1'000'000);
  CHECK(punctual.after.ns == 400'000);                    // Both as quick as rank 0.
  CHECK(punctual.after.high_ns == 700'000);               // The work shared evenly.
  CHECK(job.get("perfect_overlap").after.ns == 700'000);  // Rank 1's work.
}

TEST_CASE("a pipeline bubble is no straggler") {
  PairJob job;
  job.call("recv", {0, 900});
  job.kernel("work", {900, 1000});
  CHECK_FALSE(job.find("no_straggler"));
  CHECK(job.get("perfect_overlap").after.ns == 900'000);
}

}  // namespace weft::analysis
