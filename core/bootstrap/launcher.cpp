#include "core/bootstrap/launcher.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <fstream>

#include "core/runtime/arguments.h"

namespace weft {
namespace {

struct Launcher {
  const char* rank;
  const char* ranks;
  const char* local_ranks;
  const char* hosts;
  std::array<const char*, 4> job;  ///< Together, they tell this job from the user's others.
  bool is_mpi = false;
  const char* unless = nullptr;  ///< Shows that it only started another launcher's helpers.
};

// Innermost first: torchrun may run under mpirun, and either under srun. So may MPICH's mpiexec,
// but srun sets PMI_RANK too, and says more about the job.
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
     {"PMIX_NAMESPACE", "OMPI_MCA_orte_hnp_uri"},
     true},
    {"SLURM_PROCID",
     "SLURM_STEP_NUM_TASKS",
     nullptr,
     "SLURM_STEP_NUM_NODES",
     {"SLURM_JOB_ID", "SLURM_STEP_ID"},
     false,
     "MPI_LOCALNRANKS"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", nullptr, {"PMI_KVSNAME"}, true},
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
    if (variable(launcher.unless) != nullptr) continue;
    if (variable(launcher.rank) != nullptr && variable(launcher.ranks) != nullptr) return &launcher;
  }
  return nullptr;
}

// Ranks with nothing else in common still have the process that started them.
std::string unnamed_job() { return fmt::format("children of {}", getppid()); }

std::optional<int> meeting_port() {
  if (const auto port = number_in("WEFT_PORT")) return port;
  // torchrun's own store listens on MASTER_PORT itself.
  if (const auto port = number_in("MASTER_PORT")) return std::min(*port, 65535) + 1;
  const auto job = number_in("SLURM_JOB_ID");
  if (!job) return std::nullopt;
  // Below the ports that Linux hands out by itself.
  constexpr int kFirstPort = 20000;
  constexpr int kPorts = 9000;
  const std::uint64_t step =
      core::hash_combine(core::hash_combine(0, *job), number_in("SLURM_STEP_ID").value_or(0));
  return kFirstPort + static_cast<int>(step % kPorts);
}

}  // namespace

std::optional<Membership> membership_from_environment() {
  const Launcher* const launcher = find_launcher();
  if (launcher == nullptr) return std::nullopt;
  Membership membership{*number_in(launcher->rank), *number_in(launcher->ranks), ""};
  for (const char* name : launcher->job) {
    if (variable(name) != nullptr) membership.job += fmt::format("{} ", variable(name));
  }
  if (membership.job.empty()) membership.job = unnamed_job();
  return membership;
}

Membership core::membership_of(const Options& options) {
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
  return *membership;
}

Membership core::membership_on_one_host(const Options& options) {
  Membership membership = membership_of(options);
  if (options.membership || !launcher_spans_hosts()) return membership;
  refuse(Op::kConnect, fmt::format("the launcher spread {} ranks over several hosts, but shared "
                                   "memory joins only one. Use the back end mpi, tcp or nccl.",
                                   membership.ranks));
}

std::string core::job_across_hosts(const Membership& membership) {
  return membership.job == unnamed_job() ? "" : membership.job;
}

std::string core::host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

// Containers on different machines may have one name.
std::uint64_t core::identify_host() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return hash_text(host_name() + boot);
}

bool core::launcher_may_span_hosts() {
  if (launcher_spans_hosts()) return true;
  const Launcher* const launcher = find_launcher();
  const char* const address = variable("MASTER_ADDR");
  return launcher != nullptr && std::string_view(launcher->rank) == "RANK" &&
         variable(launcher->local_ranks) == nullptr && address != nullptr &&
         !names_loopback(address);
}

bool core::names_loopback(std::string_view host) {
  return host == "localhost" || host == "::1" || host.starts_with("127.");
}

bool core::launcher_spans_hosts() {
  const Launcher* const launcher = find_launcher();
  if (launcher == nullptr) return false;
  const int ranks = *number_in(launcher->ranks);
  return number_in(launcher->local_ranks).value_or(ranks) != ranks ||
         number_in(launcher->hosts).value_or(1) != 1;
}

bool core::launcher_is_mpi() {
  const Launcher* const launcher = find_launcher();
  return launcher != nullptr && launcher->is_mpi;
}

std::string core::first_host_in(std::string_view node_list) {
  std::string host;
  bool in_brackets = false;
  bool past_first = false;
  for (const char letter : node_list) {
    if (letter == '[' || letter == ']') {
      in_brackets = letter == '[';
      past_first = false;
    } else if (letter == ',' && !in_brackets) {
      break;
    } else if (in_brackets && (letter == ',' || letter == '-')) {
      past_first = true;
    } else if (!past_first) {
      host += letter;
    }
  }
  return host;
}

core::Endpoint core::meeting_point() {
  const char* const address = variable("MASTER_ADDR");
  const char* const nodes = variable("SLURM_STEP_NODELIST");
  const std::optional<int> port = meeting_port();
  if ((address == nullptr && nodes == nullptr) || !port) {
    refuse(Op::kConnect,
           "nothing says where the ranks meet. Set MASTER_ADDR to the host of rank 0 "
           "and WEFT_PORT to a free port there, or start them with torchrun or srun.");
  }
  if (*port < 1 || *port > 65535) {
    refuse(Op::kConnect, fmt::format("there is no port {}. Set WEFT_PORT to a free one.", *port));
  }
  return {address != nullptr ? address : first_host_in(nodes), *port};
}

}  // namespace weft
