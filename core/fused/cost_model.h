#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

/// How long a GEMM and a collective take, one after the other and as a pipeline. The library
/// chooses a fused op's path by it, and the report predicts by it, so it needs no other header.
///
/// The figures are rough and fixed. They are not measured at run time, so that all ranks choose
/// alike and every run gives the same bits. Those for GPUs are assumed: no run has checked them.
namespace weft::cost {

inline constexpr int kMostChunks = 8;  ///< The library's kMaxChunks.

// The costs are rough, so a change must promise this much before it is made.
inline constexpr double kLeastGainFromFusing = 0.06;
inline constexpr double kLeastGainFromChunking = 0.02;

struct Compute {
  double flops_per_s = 0;
  double weight_bytes_per_s = 0;                        ///< Each GEMM call reads all of B again.
  double handoff_s = 0;                                 ///< Of one chunk, between the streams.
  int most_partials = std::numeric_limits<int>::max();  ///< That one reduction takes.
  double speed_beside_transfer = 1;  ///< Of a GEMM that leaves SMs to the transfers.
};

/// One current x86 core. Packing B is taken at its slowest, so that fusing seldom loses. B is
/// widened first if it has 16 bits or fewer. A hand-off wakes a sleeping thread.
constexpr Compute host_compute(std::size_t element_bytes) {
  return {.flops_per_s = element_bytes == sizeof(double) ? 50e9 : 100e9,
          .weight_bytes_per_s = 1e9 * static_cast<double>(std::min(element_bytes, sizeof(float))),
          .handoff_s = 30e-6};
}

/// What a GEMM leaves free for NCCL, whose send and receive take a block for each channel; a block
/// fills an SM. The back end cuda has the copy engines instead.
inline constexpr int kNcclSms = 16;

/// About an H100, whichever GPU it is: ranks with different ones must still choose alike. Types of
/// 16 bits or fewer run on its tensor cores. A hand-off is an event, and one more launch.
constexpr Compute gpu_compute(std::size_t element_bytes, int spare_sms) {
  constexpr double kSms = 132;
  return {.flops_per_s = element_bytes <= 2 ? 1200e12 / static_cast<double>(element_bytes) : 45e12,
          .weight_bytes_per_s = 2e12,
          .handoff_s = 8e-6,
          .speed_beside_transfer = 1 - spare_sms / kSms};
}

struct Link {
  double bytes_per_s = 0;  ///< Outgoing, of one rank.
  double latency_s = 0;
  bool runs_beside_compute = true;  ///< False if a transfer would only take the GEMM's core.
};

inline constexpr Link kCudaLink{200e9, 8e-6};             ///< NVLink, by the copy engines.
inline constexpr Link kNcclLinkOnOneHost{200e9, 12e-6};   ///< The same, by NCCL's kernels.
inline constexpr Link kNcclLinkAcrossHosts{40e9, 25e-6};  ///< About a port of 400 Gbit/s.

/// Between processes of one host, held to `limit_bytes_per_s` unless that is 0. A transfer is one
/// core's copy, unless the limit leaves it asleep for most of the time; it then wakes late.
constexpr Link host_link(double limit_bytes_per_s, bool has_second_core) {
  constexpr double kCopyBytesPerS = 10e9;
  const bool sleeps = limit_bytes_per_s > 0 && limit_bytes_per_s < kCopyBytesPerS / 2;
  return sleeps ? Link{limit_bytes_per_s, 60e-6} : Link{kCopyBytesPerS, 5e-6, has_second_core};
}

/// A gather multiplies its own block while the first chunk arrives, and then each chunk while the
/// next one does. A scatter is the same with time reversed.
struct Pipeline {
  int ranks = 2;
  double block_s = 0;           ///< The arithmetic of one rank's block.
  double restart_s = 0;         ///< What each GEMM takes besides, to read B.
  double block_transfer_s = 0;  ///< Without the latency.
  double latency_s = 0;
  double handoff_s = 0;
  double speed_beside_transfer = 1;

  constexpr double unfused_s() const {
    return latency_s + (ranks - 1) * block_transfer_s + restart_s + ranks * block_s;
  }

  /// With each of the other ranks' blocks in `chunks` parts.
  constexpr double fused_s(int chunks) const {
    const double own_s = (restart_s + block_s) / speed_beside_transfer;
    if (ranks == 1) return own_s;
    const double parts = (ranks - 1.0) * chunks;
    const double arrive_s = latency_s + block_transfer_s / chunks;
    const double multiply_s = handoff_s + (restart_s + block_s / chunks) / speed_beside_transfer;
    // The stages are uniform, so the longest path never uses the link, or leaves it after the first
    // chunk or the last.
    return std::max({own_s + parts * multiply_s, handoff_s + arrive_s + parts * multiply_s,
                     handoff_s + parts * arrive_s + multiply_s});
  }

  constexpr int best_chunks(int most = kMostChunks) const {
    int best = 1;
    for (int chunks = 2; chunks <= most; ++chunks) {
      if (fused_s(chunks) < fused_s(best) * (1 - kLeastGainFromChunking)) best = chunks;
    }
    return best;
  }

  /// The share of the unfused time that the pipeline saves.
  constexpr double gain(int chunks) const { return 1 - fused_s(chunks) / unfused_s(); }
};

}  // namespace weft::cost
