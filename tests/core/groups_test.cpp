#include <thread>

#include "tests/conformance/checks.h"
#include "tests/conformance/file_store.h"
#include "tests/core/outcomes.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

Options through_store(const TempDir& folder, int rank, int ranks, const char* backend = "host") {
  setenv("WEFT_SECRET", "for this test alone", 1);
  Options options = options_for(rank, ranks, "");
  options.backend = backend;
  options.store = std::make_shared<FileStore>(folder.path());
  return options;
}

TEST_CASE("ranks meet in a store, again and again, whichever comes first") {
  const TempDir folder;
  const auto outcomes = run_each(RankKind::kProcess, 3, [&](int rank) {
    int round = 0;
    for (const char* backend : {"host", "tcp", "shm", "tcp", "auto"}) {
      // The early ones find the keys of the last meeting.
      if (rank == round++ % 3) std::this_thread::sleep_for(20ms);
      Communicator comm(through_store(folder, rank, 3, backend));
      require(comm.backend() == (std::string_view(backend) == "tcp" ? "tcp" : "shm"), backend);
      conformance::Rig rig(comm, round);
      conformance::check_all_gather(rig);
    }
  });
  CHECK(failures(outcomes) == "");
}

TEST_CASE("a meeting in a store names the rank that does not come, also by its global rank") {
  const TempDir folder;
  for (const int absent : {0, 2, 0}) {
    CAPTURE(absent);
    const auto outcomes = run_each(RankKind::kProcess, 3, [&](int rank) {
      Options options = through_store(folder, rank, 3);
      options.timeout = 700ms;
      options.global_ranks = {4, 5, 9};
      options.name = "tp";
      if (rank != absent) const Communicator comm(options);
    });
    if (absent == 0) {
      expect_errors(outcomes, {1, 2}, ErrorCode::kTimeout,
                    {": rank 0 did not arrive", "In 'tp', rank 0 is global rank 4"});
    } else {
      expect_errors(outcomes, {0, 1}, ErrorCode::kTimeout,
                    {"rank 2 did not arrive", "rank 2 is global rank 9"});
    }
  }
}

TEST_CASE("ranks in a store that disagree about the back end say so") {
  const TempDir folder;
  const auto outcomes = run_each(RankKind::kProcess, 2, [&](int rank) {
    const Communicator comm(through_store(folder, rank, 2, rank == 0 ? "shm" : "tcp"));
  });
  expect_errors(outcomes, {0, 1}, ErrorCode::kMismatch, {"another world size or back end"});
}

TEST_CASE("members that list a subgroup differently are told") {
  const auto outcomes = run_ranks(RankKind::kThread, 2, [](Communicator& comm) {
    comm.subgroup(std::array{comm.rank(), 1 - comm.rank()});
  });
  expect_errors(outcomes, {0, 1}, ErrorCode::kMismatch, {"lists other members"});
}

TEST_CASE("a gather to another root is a mismatch") {
  const auto outcomes = run_ranks(RankKind::kThread, 2, [](Communicator& comm) {
    std::array<int, 1> own{};
    std::array<int, 2> all{};
    gather(comm, own, all, comm.rank());
  });
  expect_errors(outcomes, {0, 1}, ErrorCode::kMismatch, {"root 0", "root 1"});
}

TEST_CASE("lists are gathered into, and scattered from, in the order of their entries") {
  const auto outcomes = run_ranks(RankKind::kThread, 3, [](Communicator& comm) {
    std::array<int, 1> own = {10 + comm.rank()};
    std::array<int, 3> all{};
    const Buffer whole(all);
    const std::array<Buffer, 3> outs = {whole.slice(2, 1), whole.slice(0, 1), whole.slice(1, 1)};
    gather_list(comm, own, outs, 1);
    require(comm.rank() != 1 || all == std::array{11, 12, 10}, "gather_list");
    const std::array<ConstBuffer, 3> ins = {outs[2], outs[2], outs[0]};
    scatter_list(comm, ins, own, 1);
    require(own[0] == (comm.rank() < 2 ? 12 : 10), "scatter_list");
  });
  CHECK(failures(outcomes) == "");
}

}  // namespace
}  // namespace weft::test
