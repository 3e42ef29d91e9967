#pragma once

#include <array>
#include <optional>

#include "core/runtime/gpu_dispatcher.h"
#include "weft/gpu.h"

namespace weft::core {

/// What one rank tells the others about its GPU.
struct GpuFacts {
  std::uint64_t asked = 0;  ///< A hash of Options::backend.
  std::uint64_t gpu = 0;    ///< A hash of its UUID; 0 without one.
  bool reaches_all = false;
  bool has_nccl = false;
  bool nccl_shares_gpus = false;    ///< NCCL was told to accept several ranks on one GPU.
  std::array<char, 300> problem{};  ///< Why it has no GPU, or else no NCCL.
};

struct Verdict {
  std::optional<GpuChoice> gpu;
  std::string reason;
};

/// For "cuda", "nccl" or "auto". Throws Error(kUnavailable) if one of the first two cannot run.
Verdict choose_gpu_backend(const std::string& asked, std::span<const GpuFacts> ranks,
                           bool spans_hosts);

/// Collective: gives each rank its GPU, and all of them the same verdict.
Verdict agree_on_gpus(Backend& host, const CallInfo& call, const Options& options,
                      const GpuSurvey& survey);

}  // namespace weft::core
