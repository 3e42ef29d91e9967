#include <doctest/doctest.h>
#include <fmt/format.h>

#include <vector>

#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

constexpr const char* kSharedMemory = "vader";
constexpr const char* kLoopback = "tcp --mca btl_tcp_if_include lo";
constexpr int kHung = 124;  // From timeout(1).

struct Job {
  CommandResult mpirun;
  std::vector<std::string> outcomes;  ///< By rank.
};

Job run_job(int ranks, const std::string& scenario, const char* transport = kSharedMemory) {
  const TempDir folder;
  Job job;
  job.mpirun =
      run_shell(folder.path(),
                fmt::format("ASAN_OPTIONS=detect_leaks=0 timeout 200 mpirun --allow-run-as-root "
                            "--oversubscribe --mca pml ob1 --mca btl self,{} "
                            "-n {} '{}/tests/mpi_rank' {}",
                            transport, ranks, build_dir().string(), scenario));
  for (int rank = 0; rank < ranks; ++rank) {
    const auto file = folder.path() / fmt::format("rank-{}", rank);
    job.outcomes.push_back(std::filesystem::exists(file) ? read_file(file) : "");
  }
  return job;
}

void check_passes(int ranks, const std::string& scenario, const char* transport = kSharedMemory) {
  const Job job = run_job(ranks, scenario, transport);
  INFO(scenario, " on ", ranks, " ranks: ", job.mpirun.err);
  CHECK(job.mpirun.exit_code == 0);
  for (const std::string& outcome : job.outcomes) CHECK(outcome == "ok");
}

void check_error(const std::string& outcome, const std::string& start, const std::string& part) {
  INFO(outcome);
  CHECK(outcome.starts_with(start));
  CHECK(outcome.find(part) != std::string::npos);
}

TEST_CASE("every op matches its reference over MPI") {
  if (!has_program("mpirun")) return;
  for (int ranks = 1; ranks <= 8; ++ranks) {
    check_passes(ranks, "conform", ranks == 3 ? kLoopback : kSharedMemory);
  }
}

TEST_CASE("mpi gives the bits that shm gives") {
  if (has_program("mpirun")) check_passes(5, "match_shm");
}

TEST_CASE("a message may exceed 2 GiB") {
  if (has_program("mpirun")) check_passes(2, "huge");
}

TEST_CASE("each kind of disagreement fails its group on all ranks, and no other group") {
  if (!has_program("mpirun")) return;
  for (const char* transport : {kSharedMemory, kLoopback}) check_passes(4, "disagree", transport);
}

TEST_CASE("a rank that never arrives is named, and the others exit") {
  if (!has_program("mpirun")) return;
  const Job job = run_job(4, "never_arrive", kLoopback);
  CHECK(job.mpirun.exit_code != kHung);
  for (int rank = 0; rank < 3; ++rank) {
    check_error(job.outcomes[rank], fmt::format("timeout: barrier #1 on rank {} of 4", rank),
                "nothing from rank 3 after");
  }
}

TEST_CASE("a message that comes after the deadline reaches no buffer") {
  if (has_program("mpirun")) check_passes(2, "arrive_late");
}

TEST_CASE("an interrupt ends a wait, and the peer's") {
  if (!has_program("mpirun")) return;
  const Job job = run_job(2, "interrupt");
  CHECK(job.mpirun.exit_code == 0);
  check_error(job.outcomes[0], "aborted: recv #1", "interrupted");
  check_error(job.outcomes[1], "peer failed: recv #1", "rank 0 failed");
}

TEST_CASE("a program keeps its own MPI, if that allows threads") {
  if (!has_program("mpirun")) return;
  check_passes(2, "share");
  check_error(run_job(1, "single_threaded").outcomes[0], "unavailable", "MPI_THREAD_SERIALIZED");
}

TEST_CASE("mpi refuses a paced link") {
  if (has_program("mpirun")) check_error(run_job(1, "pace").outcomes[0], "refused", "choose shm");
}

}  // namespace
}  // namespace weft::test
