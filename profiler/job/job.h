#pragma once

#include <filesystem>
#include <vector>

#include "profiler/job/backends.h"
#include "profiler/job/rank.h"
#include "weft/error.h"

/// Runs a job on several ranks, and makes a run of their traces. It knows nothing of what they do.
///
/// A process has one of three parts. The starter starts copies of this program as its ranks, and
/// gets the outcome. Those copies come here again, and work. Under mpirun, torchrun or srun there
/// is no starter: every process works, and rank 0 also gets the outcome.
namespace weft::job {

/// How many ranks weft starts itself, all on this host. A larger job needs a launcher.
inline constexpr int kMostOwnRanks = 64;

/// The attribute of a run that holds its table as text.
inline constexpr const char* kTableAttribute = "bench_table";

struct Job {
  Flags flags;
  std::optional<Membership> member;  ///< From find_membership().
  Options options;
  bool capture = true;
  /// Runs first, in the process that gets the outcome alone, and returns the number of ranks. If it
  /// throws, so does run(), and a launcher's other ranks leave quietly.
  std::function<int()> prepare;
  std::function<std::string(int rank)> input;  ///< If set, that process then calls it.
  std::function<void(Rank&)> work;
  model::Progress progress;  ///< Rank 0 tells it.
};

struct Outcome {
  model::Run run;  ///< With every rank; without events unless they were captured.
  BackendInUse backend;
  std::vector<std::string> reports;
  std::optional<Error> failure;        ///< The cause, not what the other ranks made of it.
  std::optional<std::int64_t> run_id;  ///< Once saved.

  /// Unless the job failed with nothing to show. `name` and `table` may be empty.
  void save(const std::string& name, const std::string& table, const std::filesystem::path& store);
};

/// This process's place as a rank; none for a starter. A shell that srun started as its one task is
/// a starter if it `wants_own_ranks`, and can start them.
std::optional<Membership> find_membership(const Flags& flags, bool wants_own_ranks);

/// Whether this process is a rank other than 0.
bool is_later_rank();

/// Does this process's part. One that gets no outcome throws if the job failed. Call it before any
/// NVTX call or thread. A tool that is injected already, through NVTX or CUDA, keeps the ranges,
/// and the run has a warning instead.
std::optional<Outcome> run(const Job& job);

}  // namespace weft::job
