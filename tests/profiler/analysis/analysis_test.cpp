#include <doctest/doctest.h>

#include <random>

#include "profiler/analysis/report.h"
#include "profiler/analysis/roles/families.h"
#include "profiler/analysis/selection.h"
#include "weft/error.h"

namespace weft::analysis {
namespace {

struct Slice {
  std::string name;
  std::string category;
  model::TrackId track = 0;
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
};

model::Run run_of(const std::vector<std::vector<Slice>>& ranks) {
  model::Run run;
  for (const std::vector<Slice>& slices : ranks) {
    model::Rank& rank = run.ranks.emplace_back();
    rank.number = static_cast<int>(run.ranks.size()) - 1;
    rank.tracks.resize(4);
    for (const Slice& slice : slices) {
      rank.events.append({run.labels.intern(slice.name, slice.category), slice.track,
                          slice.start_ns, slice.end_ns - slice.start_ns});
    }
  }
  return run;
}

RankFigures figures_of(const std::vector<Slice>& slices) { return measure(run_of({slices})).at(0); }

struct Counted {
  RankFigures figures;
  std::int64_t exposed_in_calls_ns = 0;
};

// Asks of every nanosecond what runs in it.
Counted count_nanoseconds(const std::vector<Slice>& slices, Interval window) {
  Counted counted;
  for (std::int64_t now = window.start_ns; now < window.end_ns; ++now) {
    bool computes = false;
    std::int64_t transfers = 0;
    for (const Slice& slice : slices) {
      if (now < slice.start_ns || now >= slice.end_ns || slice.category != "kernel") continue;
      computes = computes || slice.name == "gemm";
      transfers += slice.name == "ncclKernel" ? 1 : 0;
    }
    counted.figures.compute_ns += computes ? 1 : 0;
    counted.figures.comm_ns += transfers > 0 ? 1 : 0;
    counted.figures.overlapped_ns += computes && transfers > 0 ? 1 : 0;
    counted.exposed_in_calls_ns += computes ? 0 : transfers;
  }
  return counted;
}

}  // namespace

TEST_CASE("figures equal a count of nanoseconds, for random events and windows") {
  const std::vector<Slice> kinds = {{"gemm", "kernel"},
                                    {"ncclKernel", "kernel", 1},
                                    {"Memcpy DtoD", "gpu_memcpy"},
                                    {"ncclKernel", "gpu_user_annotation"}};
  for (unsigned seed = 0; seed < 500; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const auto below = [&](unsigned end) { return static_cast<std::int64_t>(random() % end); };
    std::vector<Slice> slices(random() % 30);
    for (Slice& slice : slices) {
      slice = kinds[random() % kinds.size()];
      slice.start_ns = below(100) - 20;
      slice.end_ns = slice.start_ns + below(seed % 40 + 1);
    }
    const bool whole = seed % 2 == 0;
    const Interval window = whole ? Interval{-20, 120} : Interval{below(40), 40 + below(60)};
    const Counted expected = count_nanoseconds(slices, window);
    const Report report = make_report(run_of({slices, slices}), whole ? kAllTime : window);
    const RankFigures& figures = report.ranks.at(1).figures;
    CHECK(figures.compute_ns == expected.figures.compute_ns);
    CHECK(figures.comm_ns == expected.figures.comm_ns);
    CHECK(figures.overlapped_ns == expected.figures.overlapped_ns);
    std::int64_t exposed_ns = 0;
    for (const KernelTotal& kernel : report.kernels) exposed_ns += kernel.exposed_ns;
    CHECK(exposed_ns == 2 * expected.exposed_in_calls_ns);
  }
}

TEST_CASE("copies stretch the span, and host events do not count beside device work") {
  const RankFigures figures = figures_of({{"gemm", "kernel", 0, 10, 20},
                                          {"Memset", "gpu_memset", 0, 30, 45},
                                          {"Stream Sync", "cuda_sync", 0, 0, 90},
                                          {"all_reduce", "weft_comm", 1, 0, 90}});
  CHECK(figures.basis == Basis::kDevice);
  CHECK(figures.device_events == 2);
  CHECK(figures.span_ns == 35);
  CHECK(figures.compute_ns == 10);
  CHECK_FALSE(figures.overlap_pct());
}

TEST_CASE("weft's host work is measured by category, without calls and idle waits") {
  const RankFigures figures = figures_of({{"all_gather_matmul", "weft_call", 0, 0, 200},
                                          {"copy", "weft_copy", 0, 5, 10},
                                          {"gemm", "weft_compute", 0, 10, 50},
                                          {"wait", "weft_comm", 0, 50, 70},
                                          {"gemm", "weft_compute", 0, 70, 110},
                                          {"put", "weft_comm", 1, 5, 60},
                                          {"wait", "weft_wait", 1, 60, 150}});
  CHECK(figures.basis == Basis::kHost);
  CHECK(figures.device_events == 0);
  CHECK(figures.span_ns == 105);
  CHECK(figures.compute_ns == 80);
  CHECK(figures.comm_ns == 65);
  CHECK(figures.overlapped_ns == 40);
}

TEST_CASE("a collective's own sums hide nothing, while another thread's work does") {
  CHECK(figures_of({{"all_reduce", "weft_comm", 0, 0, 100},
                    {"reduce", "weft_compute", 0, 10, 30},
                    {"gemm", "weft_compute", 1, 50, 57}})
            .overlapped_ns == 7);
  CHECK(figures_of({{"gloo:all_gather", "user_annotation", 0, 0, 100},
                    {"aten::copy_", "cpu_op", 0, 10, 30}})
            .overlapped_ns == 0);
  CHECK(figures_of({{"gloo:send", "user_annotation", 0, 0, 100}, {"aten::mm", "cpu_op", 0, 10, 30}})
            .overlapped_ns == 20);
}

TEST_CASE("communication is told from local work with similar names") {
  for (const char* name :
       {"ncclDevKernel_AllGather_RING_LL(ncclDevComm*)", "Memcpy PtoP (Device -> Device)",
        "void vllm::cross_device_reduce_1stage<half, 2>", "void deep_ep::intranode::dispatch<8>"}) {
    CHECK_MESSAGE(communication_family(name), std::string(name));
  }
  for (const char* name : {"void at::native::reduce_kernel<512>", "Memcpy DtoD (Device -> Device)",
                           "vectorized_gather_kernel", "deep_ep::internode::get_dispatch_layout"}) {
    CHECK_MESSAGE(!communication_family(name), std::string(name));
  }
}

TEST_CASE("a window counts from the run's first work, whichever ranks are chosen") {
  model::Run run = run_of({{{"launch", "cuda_runtime", 0, 0, 5}, {"gemm", "kernel", 1, 100, 900}},
                           {{"gemm", "kernel", 0, 500, 5000}},
                           {},
                           {}});
  CHECK_THROWS_WITH(Analysis(run, {.ranks = "7"}), doctest::Contains("Choose from 0-3"));
  CHECK_THROWS_WITH(Analysis(run, {.window = "1s:"}), doctest::Contains("ends at 4.90 us"));
  const Analysis analysis(run, {"1,2-3", "1ns:0.0015ms"});
  CHECK(analysis.window() == Interval{101, 1600});
  CHECK(!analysis.ranks()[0].is_shown);
  CHECK(std::ranges::count_if(analysis.ranks(), &RankView::is_shown) == 3);
}

TEST_CASE("malformed ranks and windows are refused") {
  for (const char* ranks : {"a", "1,", "3-1", "-1", "1.5", "99999999999"}) {
    CHECK_THROWS_AS(Selection{.ranks = ranks}.check(), Error);
  }
  for (const char* window : {"1ms", "1:2", "2ms:1ms", "0.5ns:", "1.2.3ms:", ":99999999999s"}) {
    CHECK_THROWS_AS(Selection{.window = window}.check(), Error);
  }
}

}  // namespace weft::analysis
