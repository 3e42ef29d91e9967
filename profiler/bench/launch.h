#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "storage/model/run.h"
#include "weft/communicator.h"
#include "weft/error.h"

/// Runs a job as copies of this program, one for each rank. It knows nothing of what they do.
namespace weft::bench {

/// The hidden option through which a copy learns that it is a rank, and where to report.
inline constexpr const char* kRankFolderOption = "--rank-folder";

struct Job {
  std::vector<std::string> arguments;  ///< The verb and its flags.
  int ranks = 1;
  bool capture = true;
  std::function<std::string(int rank)> input;  ///< If set, what each rank gets from input_of().
};

struct JobOutcome {
  model::Run run;                ///< With every rank; without events unless they were captured.
  std::string output;            ///< What rank 0 wrote, up to a failure.
  std::optional<Error> failure;  ///< The cause, not what the other ranks made of it.
};

/// Waits for all ranks. If NVTX_INJECTION64_PATH is set already, that tool keeps the ranges, and
/// the run has a warning instead.
JobOutcome launch(const Job& job);

std::string input_of(const std::filesystem::path& folder, int rank);

/// `output` is kept for rank 0 only. Flush what should survive a crash.
using RankBody = std::function<void(Communicator& comm, std::ostream& output)>;

/// The other side of launch(): joins the job and runs `body`. Returns false if
/// that failed, leaving the error in `folder` for the launcher to tell.
bool serve_as_rank(const std::filesystem::path& folder, const Options& options,
                   const RankBody& body);

}  // namespace weft::bench
