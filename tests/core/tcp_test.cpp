#include <csignal>

#include "core/bootstrap/launcher.h"
#include "tests/conformance/checks.h"
#include "tests/core/outcomes.h"

namespace weft::test {
namespace {

/// `absent` never starts.
std::vector<RankOutcome> run_on_tcp(int ranks, const RankBody& body, int absent = -1) {
  const std::string job = unique_job();
  const std::string port_before = std::to_string(free_port() - 1);
  return run_each(RankKind::kProcess, ranks, [&](int rank) {
    if (rank == absent) return;
    setenv("MASTER_ADDR", "127.0.0.1", 1);
    setenv("MASTER_PORT", port_before.c_str(), 1);
    Options options = options_for(rank, ranks, job);
    options.backend = "tcp";
    if (absent >= 0) options.timeout = std::chrono::milliseconds(200);
    const Communicator earlier(options);  // The port serves one after another.
    Communicator comm(options);
    body(comm);
  });
}

TEST_CASE("every op matches its reference over tcp") {
  for (const int ranks : {1, 3}) {
    const auto body = [](Communicator& comm) {
      for (const conformance::Check& check : conformance::all_checks()) {
        conformance::Rig rig(comm, 7);
        check.run(rig);
      }
    };
    CHECK(failures(run_on_tcp(ranks, body)) == "");
  }
}

TEST_CASE("tcp names a rank that never starts, or dies") {
  const auto nothing = [](Communicator& /*comm*/) {};
  expect_errors(run_on_tcp(2, nothing, 1), {0}, ErrorCode::kTimeout, {"nothing from rank 1"});
  expect_errors(run_on_tcp(2, nothing, 0), {1}, ErrorCode::kTimeout, {"nothing from rank 0"});
  const auto die = [](Communicator& comm) {
    if (comm.rank() == 1) raise(SIGKILL);
    barrier(comm);
  };
  expect_errors(run_on_tcp(2, die), {0}, ErrorCode::kPeerFailed, {"connection to rank 1"});
}

TEST_CASE("rank 0 is on the first host of Slurm's list") {
  CHECK(core::first_host_in("gpu[07-09,12],login1") == "gpu07");
  CHECK(core::first_host_in("a-1,b-2") == "a-1");
  CHECK(core::first_host_in("rack[1,3]-n[02-04]") == "rack1-n02");
}

TEST_CASE("without a GPU, its back ends are unavailable and auto takes the host's") {
  for (const char* backend : {"cuda", "nccl", "auto"}) {
    const auto adjust = [backend](Options& options) {
      setenv("CUDA_VISIBLE_DEVICES", "", 1);
      options.backend = backend;
    };
    const auto body = [](Communicator& comm) {
      require(comm.gpu() < 0 && comm.backend_reason().starts_with("rank 0 has no GPU"),
              comm.backend_reason());
      barrier(comm);
      make_cuda_stream(comm);
    };
    expect_errors(run_ranks(RankKind::kProcess, 2, body, adjust), {0, 1}, ErrorCode::kUnavailable,
                  {"CUDA"});
  }
}

}  // namespace
}  // namespace weft::test
