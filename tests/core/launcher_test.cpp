#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <filesystem>
#include <map>
#include <thread>

#include "core/bootstrap/descriptor.h"
#include "core/runtime/call_info.h"
#include "tests/core/outcomes.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

using Variables = std::map<std::string, std::string>;
using LauncherVariables = Variables (*)(int rank, int job);

Variables weft_variables(int rank, int job) {
  return {{"WEFT_RANK", std::to_string(rank)},
          {"WEFT_WORLD_SIZE", "2"},
          {"WEFT_JOB", std::to_string(job)}};
}

Variables torchrun_variables(int rank, int job) {
  return {{"RANK", std::to_string(rank)},
          {"WORLD_SIZE", "2"},
          {"LOCAL_WORLD_SIZE", "2"},
          {"MASTER_ADDR", "localhost"},
          {"MASTER_PORT", std::to_string(job)}};
}

Variables srun_variables(int rank, int job) {
  return {{"SLURM_PROCID", std::to_string(rank)},
          {"SLURM_STEP_NUM_TASKS", "2"},
          {"SLURM_STEP_NUM_NODES", "1"},
          {"SLURM_JOB_ID", "7"},
          {"SLURM_STEP_ID", std::to_string(job)}};
}

// torchrun sees itself as srun's only task.
Variables nested_variables(int rank, int job) {
  Variables variables = srun_variables(0, 0);
  variables["SLURM_STEP_NUM_TASKS"] = "1";
  variables.merge(torchrun_variables(rank, job));
  return variables;
}

// MPICH's mpiexec has srun start one helper on each host, whose variables the ranks inherit.
Variables mpiexec_variables(int rank, int job) {
  Variables variables = srun_variables(0, 0);
  variables["SLURM_STEP_NUM_TASKS"] = "1";
  variables.insert({{"PMI_RANK", std::to_string(rank)},
                    {"PMI_SIZE", "2"},
                    {"MPI_LOCALNRANKS", "2"},
                    {"PMI_KVSNAME", std::to_string(job)}});
  return variables;
}

Communicator connect_with(const Variables& variables) {
  clearenv();
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  return Communicator({.timeout = std::chrono::seconds(120)});
}

std::vector<int> gathered(Communicator& comm, int own) {
  std::vector<int> all(comm.size());
  all_gather(comm, {&own, 1, DType::kInt32}, all);
  return all;
}

TEST_CASE("ranks find each other from a launcher's variables, and two jobs at once do not meet") {
  const int first_job = 2 * getpid();
  for (const LauncherVariables variables :
       {weft_variables, torchrun_variables, srun_variables, nested_variables, mpiexec_variables}) {
    const auto outcomes = run_each(RankKind::kProcess, 4, [&](int process) {
      const int job = process % 2;
      Communicator comm = connect_with(variables(process / 2, first_job + job));
      require(gathered(comm, process) == std::vector{job, job + 2}, "met the wrong process");
    });
    CHECK(failures(outcomes) == "");
  }
}

void expect_launch_refusal(const char* words, const Variables& variables) {
  expect_errors(run_each(RankKind::kProcess, 1, [&](int) { connect_with(variables); }), {0},
                ErrorCode::kInvalidArgument, {words});
}

TEST_CASE("variables that are missing, senseless or for several hosts are refused") {
  expect_launch_refusal("has no rank", {});
  expect_launch_refusal("RANK is '1st'", {{"RANK", "1st"}, {"WORLD_SIZE", "2"}});
  expect_launch_refusal("no rank 2 among 2", weft_variables(2, 0));
  expect_launch_refusal("Use the back end mpi",
                        {{"RANK", "0"}, {"WORLD_SIZE", "4"}, {"LOCAL_WORLD_SIZE", "2"}});
  expect_launch_refusal(
      "Use the back end mpi",
      {{"SLURM_PROCID", "0"}, {"SLURM_STEP_NUM_TASKS", "2"}, {"SLURM_STEP_NUM_NODES", "2"}});
}

TEST_CASE("ranks that disagree on the size of the world learn of it") {
  const std::string job = unique_job();
  const auto outcomes = run_each(RankKind::kProcess, 2, [&job](int rank) {
    const Communicator comm(options_for(rank, 2 + rank, job));
  });
  expect_errors(outcomes, {0, 1}, ErrorCode::kMismatch, {"rank 1 of 3 has another world size"});
}

// The next test starts this one.
TEST_CASE("as a launched rank" * doctest::skip()) {
  Communicator comm;
  CHECK((gathered(comm, 10 * comm.rank()) == std::vector{0, 10, 20}));
  fmt::print("joined as {} of {}\n", comm.rank(), comm.size());
}

TEST_CASE("ranks started by mpirun find each other") {
  if (!has_program("mpirun")) return;
  const TempDir folder;
  const CommandResult result = run_shell(
      folder.path(), fmt::format("mpirun --allow-run-as-root --oversubscribe -n 3 "
                                 "'{}' --no-skip -tc='as a launched rank'",
                                 std::filesystem::read_symlink("/proc/self/exe").string()));
  INFO(result.out, result.err);
  CHECK(result.exit_code == 0);
  CHECK(result.out.find("joined as 2 of 3") != std::string::npos);
}

// Connects to where root's ranks of `job` meet, and says whether anything was handed over.
bool is_served(const std::string& job) {
  const std::string name = fmt::format("weft-0-{:016x}", core::hash_text(job));
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(&address.sun_path[1], name.size());
  const auto length = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + name.size());
  const core::Descriptor link(socket(AF_UNIX, SOCK_SEQPACKET, 0));
  for (int tries = 0; connect(link.get(), reinterpret_cast<sockaddr*>(&address), length) != 0;) {
    require(++tries < 60'000, "rank 0 is not at " + name);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  char byte = 0;
  return read(link.get(), &byte, 1) > 0;
}

TEST_CASE("another user cannot join a job, or keep its ranks from meeting") {
  if (geteuid() != 0) return report_skip("only root can become another user");
  const std::string job = unique_job();
  const Gate gate;
  const auto intrude = [&job] {
    require(setuid(65534) == 0, "cannot become another user");
    require(!is_served(job), "another user was sent the job's memory");
    Options options = options_for(1, 2, job);
    options.timeout = std::chrono::milliseconds(100);
    const Communicator comm(options);
  };
  const auto outcomes = run_each(RankKind::kProcess, 3, [&](int rank) {
    if (rank == 2) return gate.open_after(intrude);
    if (rank == 1) gate.pass();
    Communicator comm(options_for(rank, 2, job));
    require(gathered(comm, rank) == std::vector{0, 1}, "met the wrong process");
  });
  CHECK(failures({outcomes[0], outcomes[1]}) == "");
  expect_errors(outcomes, {2}, ErrorCode::kTimeout, {"nothing from rank 0"});
}

}  // namespace
}  // namespace weft::test
