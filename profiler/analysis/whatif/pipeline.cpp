#include "profiler/analysis/whatif/pipeline.h"

#include "core/fused/cost_model.h"

namespace weft::analysis::whatif {
namespace {

constexpr double kNsPerS = 1e9;

}  // namespace

SplitCosts split_costs(Basis basis) {
  const bool on_gpu = basis == Basis::kDevice;
  const cost::Link link = on_gpu ? cost::kNcclLinkOnOneHost : cost::host_link(0, false);
  return {.on_gpu = on_gpu, .latency_ns = link.latency_s * kNsPerS};
}

double fused_ns(const PairCosts& pair, const SplitCosts& split) {
  const double gemm_s = pair.gemm_ns / kNsPerS;
  const double transfer_s = pair.transfer_ns / kNsPerS;
  // Where the trace cannot tell, the library's costlier case is taken: nccl, and a core per rank.
  const cost::Compute compute = split.on_gpu ? cost::gpu_compute(pair.element_bytes, cost::kNcclSms)
                                             : cost::host_compute(pair.element_bytes);
  const double sent_bytes = std::max(pair.bytes / pair.ranks * (pair.ranks - 1), 1.0);
  const cost::Link link =
      split.on_gpu ? cost::kNcclLinkOnOneHost
                   : cost::host_link(transfer_s > 0 ? sent_bytes / transfer_s : 0, false);
  const double restart_s =
      std::min(pair.weight_bytes.value_or(0) / compute.weight_bytes_per_s * split.loss, gemm_s);
  const double latency_s = link.latency_s * split.loss;
  const double unhidden_s = link.runs_beside_compute ? 0 : transfer_s;
  const cost::Pipeline pipeline{
      .ranks = pair.ranks,
      .block_s = (gemm_s - restart_s) / pair.ranks,
      .restart_s = restart_s,
      .block_transfer_s = std::max(transfer_s - unhidden_s - latency_s, 0.0) / (pair.ranks - 1),
      .latency_s = latency_s,
      .handoff_s = compute.handoff_s * split.loss,
      .speed_beside_transfer = 1 - (1 - compute.speed_beside_transfer) * split.loss};
  const double time_ns = (pipeline.fused_s(pipeline.best_chunks()) + unhidden_s) * kNsPerS;
  const double unfused_ns = pair.gemm_ns + pair.transfer_ns;
  const bool library_fuses = time_ns <= unfused_ns * (1 - cost::kLeastGainFromFusing);
  return library_fuses ? time_ns : std::max(time_ns, unfused_ns);
}

}  // namespace weft::analysis::whatif
