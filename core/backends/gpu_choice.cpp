#include "core/backends/gpu_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "core/bootstrap/launcher.h"
#include "core/runtime/gather_plain.h"

namespace weft::core {
namespace {

/// Why a back end cannot run; empty if it can.
using Obstacle = std::string;

template <typename Lacks>
int first_rank_that(std::span<const GpuFacts> ranks, const Lacks& lacks) {
  const auto found = std::find_if(ranks.begin(), ranks.end(), lacks);
  return found == ranks.end() ? -1 : static_cast<int>(found - ranks.begin());
}

bool some_share_a_gpu(std::span<const GpuFacts> ranks) {
  std::vector<std::uint64_t> gpus;
  for (const GpuFacts& facts : ranks) gpus.push_back(facts.gpu);
  std::sort(gpus.begin(), gpus.end());
  return std::adjacent_find(gpus.begin(), gpus.end()) != gpus.end();
}

Obstacle obstacle_to_gpus(std::span<const GpuFacts> ranks) {
  const int rank = first_rank_that(ranks, [](const GpuFacts& facts) { return facts.gpu == 0; });
  return rank < 0 ? "" : fmt::format("rank {} has no GPU: {}", rank, ranks[rank].problem.data());
}

Obstacle obstacle_to_cuda(std::span<const GpuFacts> ranks, bool spans_hosts) {
  if (spans_hosts) return "the ranks span hosts";
  if (std::ssize(ranks) > cuda::kMostRanks) {
    return fmt::format("there are more than {} ranks", cuda::kMostRanks);
  }
  const int rank = first_rank_that(ranks, [](const GpuFacts& facts) { return !facts.reaches_all; });
  return rank < 0 ? "" : fmt::format("the GPU of rank {} lacks peer access to another's", rank);
}

Obstacle obstacle_to_nccl(std::span<const GpuFacts> ranks) {
  const int rank = first_rank_that(ranks, [](const GpuFacts& facts) { return !facts.has_nccl; });
  if (rank >= 0) return fmt::format("rank {} has no NCCL: {}", rank, ranks[rank].problem.data());
  if (!some_share_a_gpu(ranks) || ranks[0].nccl_shares_gpus) return "";
  return "ranks share a GPU, which NCCL refuses. Start one rank for each GPU, or use cuda.";
}

int pick_device(Backend& host, const CallInfo& call, const Options& options,
                const GpuSurvey& survey) {
  const auto hosts = gather_plain(host, call, identify_host());
  if (options.gpu >= 0 || survey.gpus.empty()) return options.gpu;
  const auto place = std::count(hosts.begin(), hosts.begin() + call.rank, hosts[call.rank]);
  return static_cast<int>(place % std::ssize(survey.gpus));
}

// A GPU that CUDA_VISIBLE_DEVICES hides cannot be reached.
bool reaches(const GpuSurvey& survey, int device, std::uint64_t gpu) {
  for (int other = 0; other < std::ssize(survey.gpus); ++other) {
    if (hash_text(survey.gpus[other].uuid) != gpu) continue;
    return other == device || survey.gpus[device].reaches[other];
  }
  return false;
}

GpuFacts find_facts(Backend& host, const CallInfo& call, const Options& options,
                    const GpuSurvey& survey, int device) {
  GpuFacts facts{.asked = hash_text(options.backend)};
  std::string problem = survey.problem;
  if (device >= 0 && device < std::ssize(survey.gpus)) {
    facts.gpu = hash_text(survey.gpus[device].uuid);
  } else if (!survey.gpus.empty()) {
    problem = fmt::format("Options::gpu is {}, but the GPUs are 0 to {}.", device,
                          survey.gpus.size() - 1);
  }
  const auto gpus = gather_plain(host, call, facts.gpu);
  facts.reaches_all = facts.gpu != 0 && std::all_of(gpus.begin(), gpus.end(), [&](auto gpu) {
                        return reaches(survey, device, gpu);
                      });
  if (facts.gpu != 0 && options.backend != "cuda") {
    const NcclSurvey nccl = survey_nccl();
    facts.has_nccl = nccl.version != 0;
    problem = nccl.problem;
  }
  facts.nccl_shares_gpus =
      std::getenv("NCCL_HOSTID") != nullptr || std::getenv("NCCL_MULTI_RANK_GPU_ENABLE") != nullptr;
  problem.copy(facts.problem.data(), facts.problem.size() - 1);
  return facts;
}

}  // namespace

Verdict choose_gpu_backend(const std::string& asked, std::span<const GpuFacts> ranks,
                           bool spans_hosts) {
  const GpuPlacement placement{.shares_gpu = some_share_a_gpu(ranks), .spans_hosts = spans_hosts};
  const GpuChoice cuda{GpuBackendKind::kCuda, placement};
  const GpuChoice nccl{GpuBackendKind::kNccl, placement};
  const Obstacle to_gpus = obstacle_to_gpus(ranks);
  const Obstacle to_cuda = obstacle_to_cuda(ranks, spans_hosts);
  const Obstacle to_nccl = obstacle_to_nccl(ranks);
  if (asked == "auto") {
    if (!to_gpus.empty()) return {{}, to_gpus};
    if (to_cuda.empty() && to_nccl.empty() && !placement.shares_gpu && ranks.size() > 1) {
      return {GpuChoice{GpuBackendKind::kCuda, {.may_use_nccl = true}},
              "the GPUs are on one host, with peer access; NCCL does all-reduces above 8 MiB"};
    }
    if (to_cuda.empty()) {
      return {cuda, placement.shares_gpu ? "the ranks are on one host, and some share a GPU"
                                         : "the GPUs are on one host, with peer access"};
    }
    if (to_nccl.empty()) return {nccl, to_cuda};
    return {{}, fmt::format("{}, and {}", to_cuda, to_nccl)};
  }
  Obstacle obstacle = to_gpus;
  if (obstacle.empty() && asked == "nccl") obstacle = to_nccl;
  if (obstacle.empty() && asked == "cuda" && !to_cuda.empty()) obstacle = to_cuda + ". Use nccl.";
  if (obstacle.empty()) return {asked == "cuda" ? cuda : nccl, "as asked"};
  throw Error(ErrorCode::kUnavailable,
              fmt::format("connect: cannot use the back end {}: {}", asked, obstacle));
}

Verdict agree_on_gpus(Backend& host, const CallInfo& call, const Options& options,
                      const GpuSurvey& survey) {
  const int device = pick_device(host, call, options, survey);
  const GpuFacts own = find_facts(host, call, options, survey, device);
  const std::vector<GpuFacts> all = gather_plain(host, call, own);
  const int other =
      first_rank_that(all, [&own](const GpuFacts& facts) { return facts.asked != own.asked; });
  if (other >= 0) {
    throw call_error(call, ErrorCode::kMismatch,
                     fmt::format("rank {} asked for another back end than {}. All ranks must ask "
                                 "for the same.",
                                 other, options.backend));
  }
  Verdict verdict =
      choose_gpu_backend(options.backend, all, std::string_view(host.name()) != "shm");
  if (verdict.gpu) {
    verdict.gpu->placement.device = device;
    verdict.gpu->placement.timeout = options.timeout;
  }
  return verdict;
}

}  // namespace weft::core
