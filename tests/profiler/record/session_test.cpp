#include "profiler/record/session.h"

#include <doctest/doctest.h>
#include <nvtx3/nvToolsExt.h>

#include "profiler/record/processes.h"
#include "profiler/source/own_files.h"

namespace weft::record {
namespace {

using system::Command;

// Not a test: the next case runs it in child processes.
TEST_CASE("the program that a session records" * doctest::skip()) { nvtxMarkA("recorded"); }

TEST_CASE("a session collects its processes as ranks, and removes its folder") {
  std::filesystem::path folder;
  {
    const Session session;
    folder = session.folder();
    CHECK(std::filesystem::status(folder).permissions() == std::filesystem::perms::owner_all);
    CHECK(session.collect().ranks.empty());

    std::vector<Command> commands;
    for (const char* rank : {"0", "1"}) {
      commands.push_back(
          {{source::own_program(), "--no-skip", "--quiet", "--test-case=the program that*"},
           session.environment()});
      commands.back().environment["WEFT_RANK"] = rank;
    }
    run_processes(commands);

    const model::Run run = session.collect();
    REQUIRE(run.ranks.size() == 2);
    CHECK(run.ranks[1].number == 1);
    CHECK(run.event_count() == 2);
    CHECK(run.labels[0].name == "recorded");
    CHECK(run.warnings.empty());
  }
  CHECK_FALSE(std::filesystem::exists(folder));
}

}  // namespace
}  // namespace weft::record
