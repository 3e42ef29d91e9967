// Runs whose events stay on disk, and runs that several hosts import in parts.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

constexpr const char* kOnDisk = "TMPDIR=$PWD/scratch WEFT_EVENTS_IN_MEMORY=0 ";

/// A simulated job's traces, in `job`.
struct SimulatedJob {
  explicit SimulatedJob(const std::string& name) {
    output(fmt::format("mkdir scratch && python3 '{}' run {} --out job",
                       (source_dir() / "tests/jobs/simulate.py").string(), name));
  }

  std::string output(const std::string& line) const {
    const CommandResult result = run_shell(folder.path(), line);
    INFO(line, "\n", result.err);
    REQUIRE(result.exit_code == 0);
    return result.out;
  }

  TempDir folder;
};

}  // namespace

TEST_CASE("a run on disk gives the same answers as one in memory, and leaves no files") {
  if (!has_program("python3")) return;
  for (const char* name : {"mesh-slow-gpu", "loader-runs-ahead", "uneven-stages"}) {
    const SimulatedJob job(name);
    job.output("weft import job --name kept");
    job.output(fmt::format("{}weft import job --name spilled", kOnDisk));
    for (const char* verb :
         {"report {} --json --collectives", "report {} --json --steps 101-103 --ranks 1",
          "whatif {} --json --scale host=0.5 --like-peers 1 --bucket-mb 100", "classes {} --json",
          "diff job {} --json"}) {
      for (const char* source : {"./job", "spilled"}) {
        const std::string line = "weft " + fmt::format(fmt::runtime(verb), source);
        CAPTURE(line);
        CHECK(job.output(kOnDisk + line) == job.output(line));
      }
    }
    const auto rows = [&](int run) {
      return job.output(
          fmt::format("weft query --csv 'SELECT message, gain_ns, fingerprint FROM findings "
                      "JOIN runs ON id = run_id WHERE id = {}'",
                      run));
    };
    CHECK(rows(2) == rows(1));
    CHECK(std::filesystem::is_empty(job.folder / "scratch"));
  }
}

TEST_CASE("a run too large for memory says so when it has nowhere to go") {
  if (!has_program("python3")) return;
  const SimulatedJob job("slow-gpu");
  const CommandResult result =
      run_shell(job.folder.path(), "TMPDIR=$PWD/none WEFT_EVENTS_IN_MEMORY=0 weft import job");
  CHECK(result.exit_code == 3);
  CHECK(result.err.find("TMPDIR") != std::string::npos);
  CHECK(!std::filesystem::exists(job.folder / "weft.db"));
  const CommandResult full =
      run_shell(job.folder.path(), fmt::format("ulimit -f 100; {}weft import job", kOnDisk));
  CHECK(full.exit_code == 3);
  CHECK(full.err.find("TMPDIR") != std::string::npos);
  CHECK(run_shell(job.folder.path(), "WEFT_EVENTS_IN_MEMORY=1M weft report job").exit_code == 2);
}

TEST_CASE("a query fails when there is no room to work out a run's figures") {
  if (!has_program("python3") || !has_program("sqlite3")) return;
  const SimulatedJob job("slow-gpu");
  job.output("weft import job && sqlite3 weft.db 'UPDATE runs SET columns_hash = 0'");
  const char* line = "TMPDIR=$PWD/none WEFT_EVENTS_IN_MEMORY=0 weft query 'SELECT * FROM ranks'";
  CHECK(run_shell(job.folder.path(), line).exit_code == 3);
}

TEST_CASE("ranks that are loaded alone keep the whole run's time 0 and clock") {
  if (!has_program("python3")) return;
  const SimulatedJob job("uneven-stages");
  job.folder.write("move_clock.py", R"py(import json
trace = json.load(open("job/rank-2.json"))
trace["baseTimeNanoseconds"] += 7_000_000
trace["host_name"] = "another"
json.dump(trace, open("job/rank-2.json", "w")))py");
  job.folder.write("starts.py", R"py(import csv
for row in csv.DictReader(open("part.csv")): print(row["name"], row["start_ns"]))py");
  job.output("python3 move_clock.py && weft import job --name stored");
  CHECK(job.output("weft query --csv 'SELECT rank FROM ranks WHERE abs(clock_offset_ns) > 5e6'")
            .find('2') != std::string::npos);
  for (const char* source : {"./job", "stored"}) {
    const auto starts = [&](const char* settings) {
      job.output(fmt::format("{}weft export {} --ranks 2 --window 20ms:60ms -o part.csv", settings,
                             source));
      return job.output("python3 starts.py");
    };
    CHECK(starts("").size() > 100);
    CHECK(starts(kOnDisk) == starts(""));
  }
}

TEST_CASE("without the straggler's trace, a finding says that there may be one") {
  if (!has_program("python3")) return;
  const SimulatedJob job("slow-gpu");
  const char* doubt = "may be waiting for a straggler";
  CHECK(job.output("weft report job --json").find(doubt) == std::string::npos);
  job.output("rm job/rank-1.json");
  CHECK(job.output("weft report job --json").find(doubt) != std::string::npos);
}

TEST_CASE("the stores of several hosts merge to the run of all their files") {
  if (!has_program("python3")) return;
  const SimulatedJob job("slow-gpu");
  job.output(
      "mkdir parts && weft import job/rank-[02].json --name job --db parts/a.db && "
      "weft import job/rank-[13].json --name job --db parts/b.db && weft import job --db whole.db");
  const std::string expected = job.output("weft report job --db whole.db --json --collectives");
  job.output("weft merge parts --db merged.db");
  CHECK(job.output("weft report job --db merged.db --json --collectives") == expected);
  job.output(fmt::format("{}weft merge parts/b.db parts/a.db --name all --db parts/a.db", kOnDisk));
  job.output("weft rename job part --db parts/a.db && weft rename all job --db parts/a.db");
  CHECK(job.output("weft report job --db parts/a.db --table findings --csv") ==
        job.output("weft report job --db whole.db --table findings --csv"));

  const CommandResult unclear = run_shell(job.folder.path(), "weft merge parts");
  CHECK(unclear.exit_code == 2);
  CHECK(unclear.err.find("a.db: holds 2 runs. Name one with --run.") != std::string::npos);
}

}  // namespace weft::test
