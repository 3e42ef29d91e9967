#pragma once

#include <doctest/doctest.h>
#include <fmt/format.h>

#include "tests/conformance/checks.h"
#include "tests/conformance/ranks.h"

/// Ranks are processes, and CUDA does not survive a fork, so only they may touch it.
namespace weft::test {

/// Says why not.
inline bool can_run_nccl(int ranks) {
  const std::string lack = failures(run_each(RankKind::kProcess, 1, [ranks](int /*rank*/) {
    const GpuSurvey survey = survey_gpus();
    if (std::ssize(survey.gpus) < ranks) {
      throw std::runtime_error(
          fmt::format("there are {} GPUs. {}", survey.gpus.size(), survey.problem));
    }
    if (const NcclSurvey nccl = survey_nccl(); nccl.version == 0)
      throw std::runtime_error(nccl.problem);
  }));
  if (!lack.empty()) fmt::print("Skipping nccl at {} ranks: {}", ranks, lack);
  return lack.empty();
}

inline std::vector<RankOutcome> run_on_nccl(
    int ranks, const RankBody& body, std::chrono::seconds timeout = std::chrono::seconds(120)) {
  return run_ranks(RankKind::kProcess, ranks, body, [timeout](Options& options) {
    options.backend = "nccl";
    options.timeout = timeout;
  });
}

}  // namespace weft::test
