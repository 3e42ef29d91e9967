#include "core/fused/choice.h"

#include <fmt/format.h>

#include <algorithm>

namespace weft::core {
namespace {

// The costs are rough, so a change must promise this much before it is made.
constexpr double kLeastGainFromFusing = 0.06;
constexpr double kLeastGainFromChunking = 0.02;

struct Model {
  const BlockCosts& block;
  const ComputeCosts& compute;
  const LinkCosts& link;

  double gemm_s(double blocks) const {
    return blocks * block.flops / compute.flops_per_s +
           block.weight_bytes / compute.weight_bytes_per_s;
  }

  double transfer_s(double blocks) const {
    return link.latency_s + blocks * block.transfer_bytes / link.bytes_per_s;
  }

  double unfused_s() const { return transfer_s(block.ranks - 1) + gemm_s(block.ranks); }

  // The gather's pipeline. The scatter's is the same with time reversed.
  double fused_s(int chunks) const {
    const double part = 1.0 / chunks;
    double computed_s = gemm_s(1) / compute.speed_beside_transfer;
    double arrived_s = compute.handoff_s;
    for (int chunk = 0; chunk < (block.ranks - 1) * chunks; ++chunk) {
      arrived_s += transfer_s(part);
      computed_s = std::max(computed_s, arrived_s) + compute.handoff_s +
                   gemm_s(part) / compute.speed_beside_transfer;
    }
    return computed_s;
  }

  int best_chunks() const {
    int best = 1;
    for (int chunks = 2; chunks <= std::min<std::int64_t>(kMaxChunks, block.rows); ++chunks) {
      if (fused_s(chunks) < fused_s(best) * (1 - kLeastGainFromChunking)) best = chunks;
    }
    return best;
  }
};

}  // namespace

FusedReport choose_path(const FusedOptions& options, const BlockCosts& block,
                        const ComputeCosts& compute, const LinkCosts& link) {
  const auto unfused = [](std::string why) {
    return FusedReport{FusedPath::kUnfused, 1, std::move(why)};
  };
  if (options.path == FusedPath::kUnfused) return unfused("as asked");
  const Model model{block, compute, link};
  const auto most_chunks = static_cast<int>(std::clamp<std::int64_t>(block.rows, 1, kMaxChunks));
  const int chunks =
      options.chunks > 0 ? std::min(options.chunks, most_chunks) : model.best_chunks();
  if (options.path == FusedPath::kFused) return {FusedPath::kFused, chunks, "as asked"};

  if (block.ranks == 1 || block.transfer_bytes == 0) return unfused("nothing travels");
  if (!link.runs_beside_compute) return unfused("transfers would take the GEMM's core");
  if (block.sums_partials && block.ranks > compute.most_partials) {
    return unfused(fmt::format("the pipeline sums over at most {} ranks", compute.most_partials));
  }
  const double gain = 1 - model.fused_s(chunks) / model.unfused_s();
  if (gain < kLeastGainFromFusing) {
    return unfused("splitting the GEMM is predicted to cost about what it would hide, or more");
  }
  return {FusedPath::kFused, chunks, fmt::format("predicted to save {:.0f}%", gain * 100)};
}

}  // namespace weft::core
