#include <doctest/doctest.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "tests/profiler/capture/captured.h"

namespace weft::test {
namespace {

TEST_CASE("processes become the ranks that their launcher names, on one clock") {
  const Capture capture;
  for (const char* rank : {"1", "0"}) {
    capture.run([rank] {
      setenv("SLURM_PROCID", "5", 1);  // An outer launcher.
      setenv("RANK", rank, 1);
      setenv("WORLD_SIZE", "2", 1);
      nvtxMarkA("step");
    });
  }
  const model::Run run = capture.read();
  REQUIRE(run.ranks.size() == 2);
  CHECK(run.ranks[0].number == 0);
  CHECK(run.ranks[1].number == 1);
  CHECK(run.ranks[1].attributes.at("world_size") == "2");
  CHECK(run.ranks[1].events.start_ns.at(0) < run.ranks[0].events.start_ns.at(0));
}

TEST_CASE("a Slurm batch script is not taken for one rank of the tasks that it may start") {
  const Capture capture;
  capture.run([] {
    setenv("SLURM_PROCID", "0", 1);
    setenv("SLURM_NTASKS", "8", 1);
    nvtxMarkA("step");
  });
  const model::Run run = capture.read();
  REQUIRE(run.ranks.size() == 1);
  CHECK_FALSE(run.ranks[0].attributes.contains("world_size"));
}

TEST_CASE("a killed process keeps all that it had recorded") {
  const Capture capture;
  REQUIRE(capture.run([] {
    nvtxRangePushA("finished");
    nvtxRangePop();
    nvtxRangePushA("stuck");
    nvtxMarkA("last");
    raise(SIGKILL);
  }) == 128 + SIGKILL);
  const model::Run run = capture.read();
  CHECK(only_event(run, "finished").label.phase == model::Phase::kSlice);
  CHECK(only_event(run, "stuck").label.phase == model::Phase::kUnfinishedSlice);
  CHECK(only_event(run, "stuck").end_ns >= only_event(run, "last").start_ns);
  CHECK(warning_counts(run) == "cut_short=1 unfinished_range=1");
}

TEST_CASE("a forked child gets its own spool and keeps its parent's domains") {
  const Capture capture;
  capture.run([] {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("inherited");
    nvtxRangePushA("parent");
    if (fork() == 0) {
      nvtxEventAttributes_t attributes{.messageType = NVTX_MESSAGE_TYPE_ASCII};
      attributes.message.ascii = "child";
      nvtxDomainMarkEx(domain, &attributes);
      return;
    }
    wait(nullptr);
    nvtxRangePop();
  });
  const model::Run run = capture.read();
  CHECK(capture.spools().size() == 2);
  CHECK(only_event(run, "child").track.process_id != only_event(run, "parent").track.process_id);
  CHECK(only_event(run, "child").args == R"({"domain":"inherited"})");
  CHECK(warning_counts(run) == "");
}

TEST_CASE("with no room left the program goes on, and each lost event is counted") {
  constexpr int kMarks = 50000;
  const Capture capture;
  REQUIRE(capture.run([] {
    const rlimit limit{32 << 10, 32 << 10};
    setrlimit(RLIMIT_FSIZE, &limit);
    for (int i = 0; i < kMarks; ++i) nvtxMarkA("mark");
  }) == 0);
  const model::Run run = capture.read();
  CHECK(run.event_count() > 0);
  CHECK(warning_counts(run) == "lost_events=" + std::to_string(kMarks - run.event_count()));
}

TEST_CASE("a program whose spool folder is missing runs on, uncaptured") {
  const Capture capture;
  CHECK(capture.run([] {
    unsetenv("WEFT_SPOOL_DIR");
    nvtxMarkA("mark");
  }) == 0);
  CHECK(capture.spools().empty());
}

}  // namespace
}  // namespace weft::test
