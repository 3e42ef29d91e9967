// Unless a test is about the deadline, that is two minutes away: an error other than kTimeout shows
// that the fault was found before it.

#include <doctest/doctest.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "tests/core/outcomes.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

constexpr int kFaultyRank = 1;

// Reading the second half kills this process, so it dies with a call half done.
ConstBuffer deadly_input(std::size_t count) {
  const std::size_t bytes = count * sizeof(float);
  auto* const memory =
      static_cast<std::byte*>(mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mprotect(memory + bytes / 2, bytes / 2, PROT_NONE);
  std::signal(SIGSEGV, [](int) { raise(SIGKILL); });
  return {memory, count, DType::kFloat32};
}

std::vector<RankOutcome> die_in_all_reduce(int victim) {
  return run_ranks(RankKind::kProcess, 3, [victim](Communicator& comm) {
    std::vector<float> data(1 << 19);
    barrier(comm);
    all_reduce(comm, comm.rank() == victim ? deadly_input(data.size()) : ConstBuffer(data), data);
  });
}

TEST_CASE("a rank killed in a collective is named by every survivor") {
  const auto outcomes = die_in_all_reduce(kFaultyRank);
  CHECK(outcomes[kFaultyRank].signal == SIGKILL);
  expect_errors(outcomes, {0, 2}, ErrorCode::kPeerFailed, {"all_reduce #2", "rank 1 has died"});
}

TEST_CASE("the death of rank 0, which made the shared memory, is found like any other") {
  expect_errors(die_in_all_reduce(0), {1, 2}, ErrorCode::kPeerFailed, {"rank 0 has died"});
}

// A survivor may have all that it needs for the first call, but not for the second.
void die_in_fused_op(const char* name, decltype(gather_once)* op) {
  const auto outcomes = run_ranks(RankKind::kProcess, 3, [op](Communicator& comm) {
    int gemms = 0;
    const auto gemm = [&](const GemmProblem& /*problem*/, void* /*stream*/) {
      if (comm.rank() == kFaultyRank && ++gemms == 2) raise(SIGKILL);
    };
    for (int call = 0; call < 2; ++call) op(comm, {4, 4, 4}, {FusedPath::kFused, 2, gemm});
  });
  CHECK(outcomes[kFaultyRank].signal == SIGKILL);
  expect_errors(outcomes, {0, 2}, ErrorCode::kPeerFailed, {name, "rank 1 has died"});
}

TEST_CASE("a rank killed in a fused gather is named") {
  die_in_fused_op("all_gather_matmul #", gather_once);
}

TEST_CASE("a rank killed in a fused scatter is named") {
  die_in_fused_op("matmul_reduce_scatter #", scatter_once);
}

TEST_CASE("a rank that leaves early is named") {
  const auto outcomes = run_ranks(RankKind::kProcess, 3, [](Communicator& comm) {
    if (comm.rank() != kFaultyRank) barrier(comm);
  });
  expect_errors(outcomes, {0, 2}, ErrorCode::kPeerFailed, {"barrier #1", "rank 1 has closed"});
}

TEST_CASE("a rank that never connects is named at the deadline") {
  for (const int absent : {0, 1}) {
    const std::string job = unique_job();
    const auto outcomes = run_each(RankKind::kProcess, 3, [&](int rank) {
      Options options = options_for(rank, 3, job);
      options.timeout = std::chrono::seconds(1);
      if (rank != absent) const Communicator comm(options);
    });
    expect_errors(outcomes, {1 - absent, 2}, ErrorCode::kTimeout,
                  {"connect #0", absent == 0 ? "nothing from rank 0" : "rank 1 did not arrive"});
  }
}

TEST_CASE("a rank that never makes a call is named at the deadline, with its last call") {
  const Gate gate;
  const auto outcomes = run_ranks(
      RankKind::kProcess, 3,
      [&gate](Communicator& comm) {
        barrier(comm);
        if (comm.rank() == kFaultyRank) return gate.pass();
        std::vector<float> data(4);
        gate.open_after([&] { all_reduce(comm, data, data); });
      },
      [](Options& options) { options.timeout = std::chrono::seconds(1); });
  expect_errors(outcomes, {0, 2}, ErrorCode::kTimeout,
                {"all_reduce #2", "nothing from rank 1 after 1 s", "last entered barrier #1"});
}

void expect_disagreement(
    std::initializer_list<const char*> words,
    const std::function<void(Communicator&, Buffer data, bool differs)>& call) {
  const auto outcomes = run_ranks(RankKind::kProcess, 3, [&call](Communicator& comm) {
    std::vector<float> data(64);
    call(comm, data, comm.rank() == kFaultyRank);
  });
  expect_errors(outcomes, {0, 1, 2}, ErrorCode::kMismatch, words);
}

TEST_CASE("ranks that disagree on the op all learn of it") {
  expect_disagreement({"rank 1", "all_reduce #1", "barrier #1"},
                      [](Communicator& comm, Buffer data, bool differs) {
                        differs ? barrier(comm) : all_reduce(comm, data, data);
                      });
}

TEST_CASE("ranks that disagree on the size all learn of it") {
  expect_disagreement({"rank 1", "all_reduce #1 (256 bytes", "all_reduce #1 (0 bytes"},
                      [](Communicator& comm, Buffer data, bool differs) {
                        if (differs) data.count = 0;
                        all_reduce(comm, data, data);
                      });
}

TEST_CASE("ranks that disagree on the type all learn of it") {
  expect_disagreement({"rank 1", "all_reduce #1", "of float32", "of int32"},
                      [](Communicator& comm, Buffer data, bool differs) {
                        if (differs) data.dtype = DType::kInt32;
                        all_reduce(comm, data, data);
                      });
}

TEST_CASE("ranks that disagree on the root all learn of it") {
  expect_disagreement({"broadcast #1", "root 0", "root 2"},
                      [](Communicator& comm, Buffer data, bool differs) {
                        broadcast(comm, data, data, differs ? 2 : 0);
                      });
}

TEST_CASE("ranks that disagree on a list's lengths, but not on their sum, all learn of it") {
  expect_disagreement({"rank 1", "all_reduce_coalesced #1", "list lengths"},
                      [](Communicator& comm, Buffer data, bool differs) {
                        const std::size_t cut = differs ? 10 : 20;
                        const std::vector list = {data.slice(0, cut), data.slice(cut, 64 - cut)};
                        all_reduce_coalesced(comm, list);
                      });
}

TEST_CASE("ranks that disagree on splits all learn of it") {
  expect_disagreement({"all_to_all_single #1", "rank 1 sends 3 elements to rank 0", "expects 2"},
                      [](Communicator& comm, Buffer data, bool differs) {
                        const std::vector<std::size_t> uneven = {3, 2, 1};
                        Splits splits;
                        if (differs) splits.in_rows = uneven;
                        all_to_all_single(comm, data.slice(0, 6), data.slice(6, 6), splits);
                      });
}

TEST_CASE("all ranks learn of one that sends itself more than it expects") {
  expect_disagreement({"rank 1 sends 3 elements to rank 1", "expects 2"},
                      [](Communicator& comm, Buffer data, bool differs) {
                        const std::vector<std::size_t> rows = {2, differs ? 3U : 2U, 2};
                        all_to_all_single(comm, data.slice(0, 4 + rows[1]), data.slice(8, 6),
                                          {.in_rows = rows});
                      });
}

TEST_CASE("ranks that disagree on a fused op's chunks all learn of it") {
  expect_disagreement({"rank 1", "all_gather_matmul #1"},
                      [](Communicator& comm, Buffer /*data*/, bool differs) {
                        gather_once(comm, {4, 4, 4}, {FusedPath::kFused, differs ? 2 : 1});
                      });
}

TEST_CASE("ranks that disagree by a recv against a collective all learn of it") {
  expect_disagreement({"rank 1", "recv #1", "all_reduce #1"},
                      [](Communicator& comm, Buffer data, bool differs) {
                        differs ? recv(comm, data, 0) : all_reduce(comm, data, data);
                      });
}

TEST_CASE("after a failure, every call fails with the first cause") {
  const auto outcomes = run_ranks(RankKind::kProcess, 2, [](Communicator& comm) {
    try {
      if (comm.rank() == kFaultyRank) comm.abort("the loss is NaN");
      barrier(comm);
    } catch (const Error&) {
      std::vector<float> data(4);
      all_reduce(comm, data, data);
    }
  });
  expect_errors(outcomes, {0}, ErrorCode::kPeerFailed, {"all_reduce #2", "rank 1", "loss is NaN"});
  expect_errors(outcomes, {1}, ErrorCode::kAborted, {"all_reduce #2", "loss is NaN"});
}

TEST_CASE("an interrupt ends a wait, and the other ranks learn of it") {
  const Gate gate;
  const auto outcomes = run_ranks(RankKind::kProcess, 3, [&gate](Communicator& comm) {
    if (comm.rank() == 2) return gate.pass();
    if (comm.rank() == kFaultyRank) {
      std::signal(SIGALRM, [](int) { interrupt(); });
      ualarm(20'000, 0);
    }
    gate.open_after([&] { barrier(comm); });
  });
  expect_errors(outcomes, {1}, ErrorCode::kAborted, {"barrier #1 on rank 1", "interrupted"});
  expect_errors(outcomes, {0}, ErrorCode::kPeerFailed, {"barrier #1 on rank 1", "interrupted"});
}

TEST_CASE("a limit on shared memory is an error on every rank, not a signal") {
  const auto outcomes = run_ranks(RankKind::kProcess, 2, [](Communicator& comm) {
    const rlimit limit{1 << 20, 1 << 20};
    if (comm.rank() == kFaultyRank) setrlimit(RLIMIT_FSIZE, &limit);
    const SymmetricBuffer buffer(comm, 1 << 20, DType::kFloat32);
  });
  expect_errors(outcomes, {1}, ErrorCode::kSystem, {"allocate #1", "ulimit -f"});
  expect_errors(outcomes, {0}, ErrorCode::kPeerFailed, {"allocate #1 on rank 1", "ulimit -f"});
}

// Runs `body` in a process that has a /dev/shm of its own, of one page.
void with_private_dev_shm(const std::function<void()>& body) {
  const std::string found = failures(run_each(RankKind::kProcess, 1, [&body](int) {
    if (unshare(CLONE_NEWNS) != 0 ||
        mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        mount("tmpfs", "/dev/shm", "tmpfs", 0, "nr_blocks=1") != 0) {
      throw std::runtime_error("no namespace");
    }
    body();
  }));
  if (found == "no namespace\n") return report_skip("this user cannot make a mount namespace");
  CHECK(found == "");
}

TEST_CASE("a full /dev/shm does not matter") {
  with_private_dev_shm([] {
    std::ofstream("/dev/shm/filler") << std::string(1 << 17, 'x');
    require(std::filesystem::space("/dev/shm").available == 0, "/dev/shm is not full");
    const std::string found = failures(run_ranks(RankKind::kProcess, 2, [](Communicator& comm) {
      const SymmetricBuffer buffer(comm, 1 << 18, DType::kInt32);
      auto* const numbers = static_cast<int*>(buffer.local().data);
      std::fill_n(numbers, 1 << 18, comm.rank() + 1);
      all_reduce(comm, buffer.local(), buffer.local());
      require(numbers[(1 << 18) - 1] == 3, "the sum is wrong");
    }));
    require(found.empty(), found);
  });
}

TEST_CASE("a job whose ranks are all killed leaves nothing in /dev/shm, and can start again") {
  with_private_dev_shm([] {
    const std::string job = unique_job();
    for (int start = 0; start < 2; ++start) {
      const auto outcomes = run_each(RankKind::kProcess, 2, [&job](int rank) {
        Communicator comm(options_for(rank, 2, job));
        const SymmetricBuffer buffer(comm, 1000, DType::kFloat32);
        raise(SIGKILL);
      });
      require(outcomes[0].signal == SIGKILL && outcomes[1].signal == SIGKILL, failures(outcomes));
      require(std::filesystem::is_empty("/dev/shm"), "something is left");
    }
  });
}

}  // namespace
}  // namespace weft::test
