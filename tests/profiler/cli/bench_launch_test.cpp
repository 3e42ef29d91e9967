#include <doctest/doctest.h>

#include <algorithm>

#include "profiler/import/spool/clock_offset.h"
#include "profiler/source/source.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

// `rank R N COMMAND...` becomes rank R of N as under torchrun. `reach TEXT N` waits until N spools
// hold the text.
constexpr const char* kLaunchHelpers = R"sh(
  export TMPDIR=$PWD MASTER_ADDR=$PWD
  rank() { export RANK=$1 WORLD_SIZE=$2; shift 2; exec "$@"; }
  reach() {
    for i in $(seq 1200); do
      [ $(grep -rls --include='*.spool' --exclude='rank-*' "$1" . | wc -l) = $2 ] && break
      sleep 0.02
    done
  }
)sh";

constexpr const char* kEndlessTiming = "weft bench all_reduce -e 4K -n 10000000 --link 1MB/s";
constexpr const char* kEndlessChecking = "weft bench all_reduce -e 4K -c 10000000 --link 1MB/s";

CommandResult run_launch(const TempDir& dir, const std::string& script) {
  return run_shell(dir.path(), kLaunchHelpers + script);
}

std::vector<model::EventId> events_named(const model::Run& run, int rank, std::string_view name) {
  const model::Events& events = run.ranks.at(rank).events;
  std::vector<model::EventId> found;
  for (model::EventId event = 0; event < events.size(); ++event) {
    if (run.labels[events.label[event]].name == name) found.push_back(event);
  }
  return found;
}

bool can_list_children() {
  if (std::filesystem::exists("/proc/thread-self/children")) return true;
  report_skip("this kernel does not list a process's children");
  return false;
}

void check_one_run_of_all_ranks(const TempDir& dir, const CommandResult& result, int ranks) {
  INFO(result.out, result.err);
  REQUIRE(result.exit_code == 0);
  CHECK(result.out.find("# weft bench") == 0);
  CHECK(result.out.rfind("# weft bench") == 0);
  REQUIRE(source::list(dir / "weft.db").size() == 1);
  const model::Run run = source::open("all_reduce", dir / "weft.db");
  CHECK(run.warnings.empty());
  REQUIRE(std::ssize(run.ranks) == ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    CHECK(events_named(run, rank, "all_reduce").size() == 7);
    CHECK(events_named(run, rank, "bench: joining").empty());
    CHECK(run.ranks[rank].attributes.at("clock_offset_end_ns") == "0");
  }
}

TEST_CASE("launched ranks with folders of their own save one run, and leave no files") {
  const TempDir dir;
  const auto result = run_launch(dir, R"(
    mkdir 0 1 2
    for r in 1 2; do (TMPDIR=$PWD/$r; rank $r 3 weft bench all_reduce -e 4K) & done
    (TMPDIR=$PWD/0; rank 0 3 weft bench all_reduce -e 4K) && wait && rmdir 0 1 2)");
  check_one_run_of_all_ranks(dir, result, 3);
}

TEST_CASE("mpirun's ranks save one run on either back end") {
  if (!has_program("mpirun")) return;
  for (const std::string backend : {"shm", "mpi"}) {
    const TempDir dir;
    const auto result =
        run_shell(dir.path(), kMpirun + ("3 weft bench all_reduce -e 4K --backend " + backend));
    if (result.err.find("without MPI") != std::string::npos) {
      report_skip("this build has no mpi back end");
    } else {
      check_one_run_of_all_ranks(dir, result, 3);
    }
  }
}

TEST_CASE("a rank whose clock is 1000 s ahead is moved to rank 0's time") {
  const TempDir dir;
  if (run_shell(dir.path(), "unshare -T --monotonic 1000 true").exit_code != 0) {
    report_skip("this user cannot make a time namespace");
    return;
  }
  const auto result = run_launch(dir, R"(
    (rank 1 2 unshare -T --monotonic 1000 weft bench all_reduce -e 4K) &
    (rank 0 2 weft bench all_reduce -e 4K) && wait)");
  REQUIRE_MESSAGE(result.exit_code == 0, result.err);
  const model::Run run = source::open("all_reduce", dir / "weft.db");
  const auto stored_ns = [&](const char* key) {
    return std::stoll(run.ranks.at(1).attributes.at(key));
  };
  const std::int64_t error_ns = stored_ns("clock_error_ns");
  CHECK(error_ns > 0);
  CHECK(std::abs(stored_ns("clock_offset_start_ns") + 1'000'000'000'000) <= error_ns);
  CHECK(std::abs(stored_ns("clock_offset_end_ns") + 1'000'000'000'000) <= error_ns);
  // No rank can leave an all_reduce before the other has entered it.
  for (const int rank : {0, 1}) {
    const model::EventId own = events_named(run, rank, "all_reduce").at(0);
    const model::EventId other = events_named(run, 1 - rank, "all_reduce").at(0);
    CHECK(run.ranks[rank].events.end_ns(own) + error_ns >=
          run.ranks[1 - rank].events.start_ns[other]);
  }
}

TEST_CASE("a clock's offset drifts along a line") {
  const readers::ClockOffset drifting{{1000, 50, 3}, {2000, 70, 9}};
  CHECK(drifting.at(1250) == 55);
  CHECK(drifting.at(3000) == 90);
  CHECK(drifting.error_ns() == 9);
  CHECK(readers::ClockOffset{{1000, 50, 3}, {1000, 50, 3}}.at(5000) == 50);
}

TEST_CASE("under a launcher only rank 0 tells of bad usage") {
  for (const std::string flags : {"-n 0", "--pigeon", "--db missing/weft.db"}) {
    const TempDir dir;
    const std::string line = " 2 weft bench all_reduce -e 64 " + flags + ")";
    const auto result =
        run_launch(dir, "(rank 1" + line + " & (rank 0" + line + "; code=$?; wait; exit $code");
    INFO(result.err);
    CHECK(result.exit_code == 2);
    CHECK(std::count(result.err.begin(), result.err.end(), '\n') == 1);
  }
}

TEST_CASE("a wrong result gives exit code 1, and is saved with a warning") {
  // The ranks disagree about the cache's length, which the library cannot know.
  const TempDir dir;
  const auto result = run_launch(dir, R"(
    (rank 1 2 weft bench pass_q_decode --context 62) &
    (rank 0 2 weft bench pass_q_decode --context 64); code=$?; wait; exit $code)");
  INFO(result.out, result.err);
  CHECK(result.exit_code == 1);
  CHECK(result.out.find("FAILED") != std::string::npos);
  CHECK(source::open("pass_q_decode", dir / "weft.db").warnings.at(0).code == "wrong_results");
}

void check_fault_is_saved(const TempDir& dir, const CommandResult& result, const std::string& cause,
                          const std::string& step) {
  INFO(result.err);
  CHECK(result.exit_code == 3);
  CHECK(result.err.find(cause) != std::string::npos);
  CHECK(result.err.find("weft: ") == result.err.rfind("weft: "));
  const model::Run run = source::open("all_reduce", dir / "weft.db");
  REQUIRE(!run.warnings.empty());
  CHECK(run.warnings.back().code == "bench_failed");
  for (const int rank : {0, 1}) {
    CHECK(events_named(run, rank, "bench: " + step + " all_reduce at 4096 B").size() == 1);
    CHECK(events_named(run, rank, "all_reduce").size() == (step == "timing" ? 7 : 0));
  }
}

TEST_CASE("a killed rank or Ctrl-C in any pass is told once, and the trace shows who was where") {
  if (!can_list_children()) return;
  const std::vector<std::pair<std::string, std::string>> faults = {
      {"kill -KILL $(cut -d' ' -f2 /proc/$!/task/$!/children)", "rank 1 was ended by signal 9"},
      {"kill -INT $!", "weft: interrupted"},
      {"kill -TERM $!", "weft: interrupted"}};
  for (const std::string step : {"checking", "timing"}) {
    for (const auto& fault : faults) {
      const TempDir dir;
      std::string script = step == "timing" ? kEndlessTiming : kEndlessChecking;
      script += " & reach " + step + " 2; " + fault.first + "; wait $!";
      check_fault_is_saved(dir, run_launch(dir, script), fault.second, step);
    }
  }
}

TEST_CASE("rank 0 saves the trace of a launched rank that was killed") {
  const TempDir dir;
  const std::string line = std::string(" 2 ") + kEndlessTiming + ") & ";
  const auto result = run_launch(dir, "(rank 0" + line + "first=$!; (rank 1" + line +
                                          "reach timing 2; kill -KILL $!; wait $first");
  check_fault_is_saved(dir, result, "rank 1", "timing");
}

TEST_CASE("a killed rank 0 leaves the trace so far in a folder that can be imported") {
  const TempDir dir;
  const std::string line = std::string(" 2 ") + kEndlessTiming + ") & ";
  const auto result = run_launch(
      dir, "(rank 1" + line + "(rank 0" + line +
               "reach timing 2; kill -KILL $!; wait; weft import weft-capture-* --name left");
  REQUIRE_MESSAGE(result.exit_code == 0, result.err);
  const model::Run run = source::open("left", dir / "weft.db");
  for (const int rank : {0, 1}) CHECK(events_named(run, rank, "all_reduce").size() == 7);
}

TEST_CASE("no rank outlives a killed weft") {
  if (!can_list_children()) return;
  const TempDir dir;
  const auto result = run_launch(dir, kEndlessTiming + std::string(R"sh( & reach timing 2
    ranks=$(cat /proc/$!/task/$!/children); kill -KILL $!
    alive() { for id in $ranks; do grep -s '^State:.[^ZX]' /proc/$id/status; done | wc -l; }
    for i in $(seq 500); do [ $(alive) = 0 ] && break; sleep 0.02; done
    echo $(echo $ranks | wc -w) started, $(alive) left)sh"));
  CHECK(result.out == "2 started, 0 left\n");
}

}  // namespace
}  // namespace weft::test
