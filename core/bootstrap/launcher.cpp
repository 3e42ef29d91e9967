#include "core/bootstrap/launcher.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>

#include "core/arguments.h"

namespace weft {
namespace {

struct Launcher {
  const char* rank;
  const char* ranks;
  const char* local_ranks;
  const char* hosts;
  std::array<const char*, 4> job;  ///< Together, they tell this job from the user's others.
};

// Innermost first: torchrun may run under mpirun, and either under srun.
constexpr std::array<Launcher, 5> kLaunchers = {{
    {"WEFT_RANK", "WEFT_WORLD_SIZE", nullptr, nullptr, {"WEFT_JOB"}},
    {"RANK",
     "WORLD_SIZE",
     "LOCAL_WORLD_SIZE",
     nullptr,
     {"MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT"}},
    {"OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_SIZE",
     nullptr,
     {"PMIX_NAMESPACE", "OMPI_MCA_orte_hnp_uri"}},
    {"SLURM_PROCID",
     "SLURM_STEP_NUM_TASKS",
     nullptr,
     "SLURM_STEP_NUM_NODES",
     {"SLURM_JOB_ID", "SLURM_STEP_ID"}},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", nullptr, {"PMI_KVSNAME"}},
}};

const char* variable(const char* name) { return name != nullptr ? std::getenv(name) : nullptr; }

std::optional<int> number_in(const char* name) {
  if (variable(name) == nullptr) return std::nullopt;
  const std::string_view text = variable(name);
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end()) {
    refuse(core::Op::kConnect, fmt::format("{} is '{}', but must be a whole number.", name, text));
  }
  return number;
}

const Launcher* find_launcher() {
  for (const Launcher& launcher : kLaunchers) {
    if (variable(launcher.rank) != nullptr && variable(launcher.ranks) != nullptr) return &launcher;
  }
  return nullptr;
}

void require_one_host(const Launcher& launcher) {
  const int ranks = *number_in(launcher.ranks);
  if (number_in(launcher.local_ranks).value_or(ranks) == ranks &&
      number_in(launcher.hosts).value_or(1) == 1) {
    return;
  }
  refuse(core::Op::kConnect, fmt::format("the launcher spread {} ranks over several hosts, but "
                                         "shared memory joins only one. Use the back end mpi.",
                                         ranks));
}

}  // namespace

std::optional<Membership> membership_from_environment() {
  const Launcher* const launcher = find_launcher();
  if (launcher == nullptr) return std::nullopt;
  Membership membership{*number_in(launcher->rank), *number_in(launcher->ranks), ""};
  for (const char* name : launcher->job) {
    if (variable(name) != nullptr) membership.job += fmt::format("{} ", variable(name));
  }
  // Ranks with nothing else in common still have the process that started them.
  if (membership.job.empty()) membership.job = fmt::format("children of {}", getppid());
  return membership;
}

Membership core::membership_on_one_host(const Options& options) {
  const auto membership = options.membership ? options.membership : membership_from_environment();
  if (!membership) {
    refuse(Op::kConnect,
           "this process has no rank. Start it with torchrun, mpirun or srun, set WEFT_RANK, "
           "WEFT_WORLD_SIZE and WEFT_JOB, or fill in Options::membership.");
  }
  if (membership->rank < 0 || membership->rank >= membership->ranks) {
    refuse(Op::kConnect, fmt::format("there is no rank {} among {}. Ranks count from 0.",
                                     membership->rank, membership->ranks));
  }
  if (!options.membership) require_one_host(*find_launcher());
  return *membership;
}

}  // namespace weft
