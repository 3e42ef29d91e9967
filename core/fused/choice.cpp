#include "core/fused/choice.h"

#include <fmt/format.h>

#include <algorithm>

namespace weft::core {

static_assert(cost::kMostChunks == kMaxChunks);

FusedReport choose_path(const FusedOptions& options, const BlockCosts& block,
                        const cost::Compute& compute, const cost::Link& link) {
  const auto unfused = [](std::string why) {
    return FusedReport{FusedPath::kUnfused, 1, std::move(why)};
  };
  if (options.path == FusedPath::kUnfused) return unfused("as asked");
  const cost::Pipeline pipeline{.ranks = block.ranks,
                                .block_s = block.flops / compute.flops_per_s,
                                .restart_s = block.weight_bytes / compute.weight_bytes_per_s,
                                .block_transfer_s = block.transfer_bytes / link.bytes_per_s,
                                .latency_s = link.latency_s,
                                .handoff_s = compute.handoff_s,
                                .speed_beside_transfer = compute.speed_beside_transfer};
  const auto most_chunks = static_cast<int>(std::clamp<std::int64_t>(block.rows, 1, kMaxChunks));
  const int chunks = options.chunks > 0 ? std::min(options.chunks, most_chunks)
                                        : pipeline.best_chunks(most_chunks);
  if (options.path == FusedPath::kFused) return {FusedPath::kFused, chunks, "as asked"};

  if (block.ranks == 1 || block.transfer_bytes == 0) return unfused("nothing travels");
  if (!link.runs_beside_compute) return unfused("transfers would take the GEMM's core");
  if (block.sums_partials && block.ranks > compute.most_partials) {
    return unfused(fmt::format("the pipeline sums over at most {} ranks", compute.most_partials));
  }
  const double gain = pipeline.gain(chunks);
  if (gain < cost::kLeastGainFromFusing) {
    return unfused("splitting the GEMM is predicted to cost about what it would hide, or more");
  }
  return {FusedPath::kFused, chunks, fmt::format("predicted to save {:.0f}%", gain * 100)};
}

}  // namespace weft::core
