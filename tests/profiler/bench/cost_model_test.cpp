// Here, since this is where the library and the analysis are both linked.

#include "core/fused/cost_model.h"

#include <doctest/doctest.h>

#include "core/fused/choice.h"
#include "profiler/analysis/whatif/pipeline.h"

namespace weft::cost {
namespace {

namespace whatif = analysis::whatif;

TEST_CASE("a pipeline takes as long as playing it chunk by chunk") {
  for (const int ranks : {1, 2, 3, 8}) {
    for (const int chunks : {1, 2, 5}) {
      for (const double transfer : {10.0, 300.0, 5000.0}) {
        const double block = 960.0 / ranks;
        double computed = (40 + block) / 0.8;
        double arrived = 3;
        for (int part = 0; part < (ranks - 1) * chunks; ++part) {
          arrived += 7 + transfer / chunks;
          computed = std::max(computed, arrived) + 3 + (40 + block / chunks) / 0.8;
        }
        const Pipeline pipeline{ranks, block, 40, transfer, 7, 3, 0.8};
        CHECK(pipeline.fused_s(chunks) == doctest::Approx(computed));
      }
    }
  }
}

TEST_CASE("a slow link is worth more chunks, until they cost what they hide") {
  // 10,000 + 10 + 495 / chunks: 10,505, then 10,257.5. No more chunks gain another 2%.
  const Pipeline pipeline{.block_s = 495, .restart_s = 10, .block_transfer_s = 10'000};
  CHECK(pipeline.best_chunks() == 2);
  CHECK(pipeline.fused_s(2) == 10'257.5);
}

struct Verdicts {
  int fused = 0;
  int unfused = 0;
};

// The report is given the trace that such a machine would leave of each unfused gather.
Verdicts compare_over_shapes(analysis::Basis basis, std::size_t element_bytes,
                             const Compute& compute, const Link& link) {
  Verdicts verdicts;
  for (const int ranks : {2, 4, 8}) {
    for (const std::int64_t rows : {8, 32, 128, 512, 2048, 16'384}) {
      for (const double n : {256.0, 1024.0, 8192.0}) {
        for (const double k : {256.0, 1024.0, 8192.0}) {
          INFO(ranks, " ranks, ", rows, " x ", k, " by ", n, " at ", link.bytes_per_s);
          const double flops = 2.0 * rows * n * k;
          const double b_bytes = n * k * element_bytes;
          const double block_bytes = rows * k * element_bytes;
          const whatif::PairCosts traced{
              .ranks = ranks,
              .gemm_ns = 1e9 * (ranks * flops / compute.flops_per_s +
                                b_bytes / compute.weight_bytes_per_s),
              .transfer_ns = 1e9 * (link.latency_s + (ranks - 1) * block_bytes / link.bytes_per_s),
              .bytes = ranks * block_bytes,
              .weight_bytes = b_bytes,
              .element_bytes = element_bytes};
          const bool is_advised = whatif::fused_ns(traced, whatif::split_costs(basis)) <
                                  traced.gemm_ns + traced.transfer_ns;
          const bool is_chosen =
              core::choose_path({}, {ranks, rows, flops, b_bytes, block_bytes}, compute, link)
                  .path == FusedPath::kFused;
          CHECK(is_advised == is_chosen);
          ++(is_chosen ? verdicts.fused : verdicts.unfused);
        }
      }
    }
  }
  return verdicts;
}

TEST_CASE("the report advises fusing exactly where the library chooses it") {
  using analysis::Basis;
  for (const std::size_t bytes : {2, 4}) {
    for (const Verdicts verdicts :
         {compare_over_shapes(Basis::kHost, bytes, host_compute(bytes), host_link(100e6, false)),
          compare_over_shapes(Basis::kHost, bytes, host_compute(bytes), host_link(1e9, false)),
          compare_over_shapes(Basis::kDevice, bytes, gpu_compute(bytes, kNcclSms),
                              kNcclLinkOnOneHost)}) {
      CHECK(verdicts.fused > 0);
      CHECK(verdicts.unfused > 0);
    }
    CHECK(
        compare_over_shapes(Basis::kHost, bytes, host_compute(bytes), host_link(0, false)).fused ==
        0);
  }
}

}  // namespace
}  // namespace weft::cost
