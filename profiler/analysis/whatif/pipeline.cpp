// A gather multiplies its own block while the first chunk arrives, and then each chunk while the
// next one does. A scatter is the same with time reversed.

#include "profiler/analysis/whatif/pipeline.h"

#include <algorithm>

namespace weft::analysis::whatif {
namespace {

// As in the library, which analysis does not link.
constexpr int kMostChunks = 8;
constexpr double kLeastGainFromChunks = 0.02;

// Even a GEMM of a few rows does some arithmetic.
constexpr double kLargestRestartShare = 0.85;

}  // namespace

SplitCosts SplitCosts::scaled(double factor) const {
  return {weight_rate / factor, least_restart_ns * factor, slowdown * factor,
          handoff_ns * factor,  latency_ns * factor,       copy_ns_per_byte * factor};
}

SplitCosts split_costs(Basis basis) {
  // About an H100, whose copy engines leave the GEMM alone. Assumed, not measured.
  if (basis == Basis::kDevice) {
    return {.weight_rate = 2000,
            .least_restart_ns = 4'000,
            .slowdown = 0.1,
            .handoff_ns = 4'000,
            .latency_ns = 4'000};
  }
  // Estimates for one x86 core for each rank.
  return {.weight_rate = 5, .handoff_ns = 20'000, .latency_ns = 30'000, .copy_ns_per_byte = 0.1};
}

double pipeline_ns(const PairCosts& pair, const SplitCosts& split, int chunks) {
  const double restart_ns =
      std::min(std::max(pair.weight_bytes.value_or(0) / split.weight_rate, split.least_restart_ns),
               kLargestRestartShare * pair.gemm_ns);
  const double block_ns = (pair.gemm_ns - restart_ns) * (1 + split.slowdown) / pair.ranks;
  const double copy_ns = pair.bytes / pair.ranks * split.copy_ns_per_byte;
  const double parts = (pair.ranks - 1.0) * chunks;

  const double own_ns = restart_ns + block_ns;
  const double arrival_ns = split.latency_ns + pair.transfer_ns / parts;
  const double multiply_ns = split.handoff_ns + restart_ns + block_ns / chunks;
  // The stages are uniform, so the critical path leaves the link after the first chunk or the last,
  // or never uses it. Each received block is copied once, on the GEMM's processor.
  const double busy_ns = own_ns + parts * multiply_ns + (pair.ranks - 1) * copy_ns;
  const double link_ns =
      std::max(arrival_ns + parts * multiply_ns, parts * arrival_ns + multiply_ns);
  // One more block is staged or summed, with nothing beside it.
  return copy_ns + std::max(busy_ns, split.handoff_ns + link_ns);
}

double fused_ns(const PairCosts& pair, const SplitCosts& split) {
  double best_ns = pipeline_ns(pair, split, 1);
  for (int chunks = 2; chunks <= kMostChunks; ++chunks) {
    const double time_ns = pipeline_ns(pair, split, chunks);
    if (time_ns < best_ns * (1 - kLeastGainFromChunks)) best_ns = time_ns;
  }
  return best_ns;
}

}  // namespace weft::analysis::whatif
