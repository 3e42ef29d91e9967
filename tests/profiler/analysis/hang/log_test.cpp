#include <doctest/doctest.h>

#include "tests/profiler/analysis/hang/written_dumps.h"

namespace weft::test {
namespace {

std::string log_prefix(int rank) {
  return fmt::format("[rank{}]:[E101 09:00:00.1 ProcessGroupNCCL.cpp:632] ", rank);
}

std::string timeout_line(int rank, int position, int number, const char* op = "ALLREDUCE",
                         int elements = 4096) {
  return fmt::format(
      "{}[Rank {}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum={}, OpType={}, "
      "NumelIn={}, NumelOut={}, Timeout(ms)=600000) ran for 600012 milliseconds before timing "
      "out.\n",
      log_prefix(rank), position, number, op, elements, elements);
}

std::string status_line(int rank, int position, int number, const char* group = "0(default_pg)") {
  return fmt::format(
      "{}[PG ID 1 PG GUID {} Rank {}]  failure detected by watchdog at work sequence id: {} PG "
      "status: "
      "last enqueued work: {}, last completed work: {}\n",
      log_prefix(rank), group, position, number, number + 2, number - 1);
}

std::string signal_line(int rank, int number) {
  return fmt::format(
      "{0}[PG ID 0 PG GUID 0(default_pg) Rank {1}] Received a dump signal due to a collective "
      "timeout from rank 0 and we "
      "will try our best to dump the debug info. Last enqueued NCCL work: {2}, last completed NCCL "
      "work: {2}.This is most likely\n",
      log_prefix(rank), rank, number);
}

std::string world_lines(const std::vector<int>& ranks) {
  std::string log;
  for (const int rank : ranks) log += timeout_line(rank, rank, 812) + status_line(rank, rank, 812);
  return log;
}

std::string log_verdict(const std::string& log) {
  const TempDir folder;
  return verdict_of(diagnosis_of(folder.write("job.out", log)));
}

}  // namespace

TEST_CASE("the rank that reports no timeout is the guess") {
  CHECK(log_verdict(world_lines({0, 1, 3})) == "never_arrived guess [2]");
  CHECK(log_verdict(world_lines({0, 1, 3}) + signal_line(2, 811)) == "never_arrived guess [2]");
  CHECK(log_verdict(world_lines({0, 1, 2}) + "[rank3]: loading data\n") ==
        "never_arrived guess [3]");
  CHECK(log_verdict("h:1:1 [0] NCCL INFO comm 0x1 rank 0 nranks 4 cudaDev 0\n" +
                    world_lines({0, 1, 2})) == "never_arrived guess [3]");
  CHECK(log_verdict(world_lines({0, 1, 2}) + "  rank      : 3 (local_rank: 3)\n") ==
        "never_arrived guess [3]");
  CHECK(log_verdict(world_lines({0, 1, 2, 3})) == "all_arrived tie [0, 1, 2, 3]");
}

TEST_CASE("a rank that timed out is not alone, and one host's log blames no other") {
  CHECK(log_verdict(world_lines({0})) == "never_arrived guess [1]");
  CHECK(log_verdict(world_lines({3, 4, 5})) == "never_arrived tie [0, 1, 2]");
}

TEST_CASE("a rank that got one call further waits for the others") {
  const TempDir folder;
  const hang::Diagnosis said = diagnosis_of(folder.write(
      "job.out", world_lines({0, 1, 3}) + timeout_line(2, 2, 813) + status_line(2, 2, 813)));
  CHECK(verdict_of(said) == "all_arrived tie [0, 1, 2, 3]");
  CHECK(said.faults.at(0).evidence.ends_with("Only rank 2 got past it."));
}

TEST_CASE("the call is named by a rank that reported it") {
  std::string counters = signal_line(0, 812);
  counters.replace(counters.rfind("812"), 3, "811");
  const TempDir folder;
  const hang::Diagnosis said =
      diagnosis_of(folder.write("job.out", counters + world_lines({1}) + signal_line(2, 811)));
  CHECK(said.faults.at(0).call.label() == "all_reduce #812");
}

TEST_CASE("a log shows another op or size") {
  CHECK(log_verdict(world_lines({0, 2}) + timeout_line(1, 1, 812, "_ALLGATHER_BASE")) ==
        "other_op proof [1]");
  CHECK(log_verdict(world_lines({0, 2}) + timeout_line(1, 1, 812, "ALLREDUCE", 7)) ==
        "other_size proof [1]");
}

TEST_CASE("a rank that timed out in another group is only waiting") {
  const std::string log =
      world_lines({0, 1}) + timeout_line(2, 0, 90) + status_line(2, 0, 90, "5(tp)");
  CHECK(log_verdict(log + "[rank3]: step 7\n") == "never_arrived guess [3]");
  CHECK(log_verdict(log + signal_line(3, 811)) == "never_arrived guess [3]");
}

TEST_CASE("older logs are read, with or without prefixes and groups") {
  std::string bare;
  std::string grouped;
  for (const int rank : {0, 2, 3}) {
    bare += fmt::format(
        "[E ProcessGroupNCCL.cpp:828] [Rank {}] Watchdog caught collective operation timeout: "
        "WorkNCCL(SeqNum=5, "
        "OpType=BROADCAST, Timeout(ms)=1800000) ran for 1800321 milliseconds before timing "
        "out.\r\n",
        rank);
    grouped += fmt::format(
        "{}[PG 1 Rank {}] Timeout at NCCL work: 5, last enqueued NCCL work: 5, last completed NCCL "
        "work: 4.\n",
        log_prefix(rank), rank);
  }
  CHECK(log_verdict(bare) == "never_arrived guess [1]");
  CHECK(log_verdict(grouped) == "never_arrived guess [1]");
}

TEST_CASE("a line that another rank's breaks into anywhere blames nobody else") {
  const std::string broken = timeout_line(0, 0, 812);
  const std::string others = world_lines({3, 4}) + status_line(0, 0, 812) + status_line(1, 1, 812);
  for (std::size_t at = 0; at < broken.size(); ++at) {
    const std::string log =
        broken.substr(0, at) + timeout_line(1, 1, 812) + broken.substr(at) + others;
    CAPTURE(log);
    REQUIRE(log_verdict(log) == "never_arrived guess [2]");
  }
}

TEST_CASE("a broken line is put together again") {
  const std::string broken = timeout_line(1, 1, 812, "BROADCAST");
  const std::size_t at = broken.find("CAST");
  CHECK(log_verdict(broken.substr(0, at) + timeout_line(0, 0, 812) + broken.substr(at) +
                    world_lines({2})) == "other_op proof [1]");
}

TEST_CASE("only the last run of a restarted job counts") {
  const std::string log = timeout_line(0, 0, 77) + status_line(0, 0, 77) + world_lines({0, 1, 3});
  const TempDir folder;
  const hang::Diagnosis said = diagnosis_of(folder.write("job.out", log));
  CHECK(verdict_of(said) == "never_arrived guess [2]");
  CHECK(warns_of(said, "several_jobs"));
}

}  // namespace weft::test
