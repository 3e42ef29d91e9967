#include <doctest/doctest.h>

#include "profiler/import/json/loose.h"
#include "tests/profiler/analysis/hang/written_dumps.h"
#include "tests/support/command.h"

namespace weft::test {
namespace {

std::vector<int> numbers_in(const readers::LooseJson& list) {
  std::vector<int> numbers;
  numbers.reserve(list.items.size());
  for (const readers::LooseJson& item : list.items)
    numbers.push_back(static_cast<int>(item.integer().value_or(-1)));
  return numbers;
}

}  // namespace

TEST_CASE("weft hang names exactly the planted ranks of the real dumps") {
  const auto folder = shared_trace("hangs");
  if (!folder) return;
  const readers::LooseJson expected =
      readers::parse_loose_json(read_file(*folder / "expected.json"));
  REQUIRE(!expected.items.empty());
  for (const readers::LooseJson& sample : expected.items) {
    CAPTURE(sample.key);
    const std::vector<int> planted = numbers_in(sample.member("culprit_ranks"));
    const CommandResult run = run_shell(*folder, "weft hang --json " + sample.key);
    CHECK(run.exit_code == (planted.empty() ? 0 : 1));
    CHECK(numbers_in(readers::parse_loose_json(run.out).member("culprit_ranks")) == planted);

    // Whichever dump is lost as well, no other rank with a dump is blamed.
    std::vector<std::filesystem::path> files;
    for (const auto& file : std::filesystem::directory_iterator(*folder / sample.key))
      files.push_back(file.path());
    for (std::size_t turn = 0; turn < files.size(); ++turn) {
      std::ranges::rotate(files, files.begin() + 1);
      CAPTURE(files[0]);
      for (const hang::Rank& rank : source::diagnose_hang(std::span(files).subspan(1)).ranks) {
        if (rank.role == hang::Role::kCulprit && rank.has_evidence)
          CHECK(std::ranges::count(planted, rank.rank) == 1);
      }
    }
  }
}

TEST_CASE("weft hang's JSON has the verdict, the call and the waits") {
  const TempDir folder;
  job_without_rank_2().write(folder);
  const CommandResult run = run_shell(folder.path(), "weft hang . --json");
  CHECK(run.exit_code == 1);
  const readers::LooseJson said = readers::parse_loose_json(run.out);
  CHECK(numbers_in(said.member("culprit_ranks")) == std::vector{2});
  CHECK(numbers_in(said.member("waiting_ranks")) == std::vector{0, 1, 3});
  const readers::LooseJson& fault = said.member("faults").item(0);
  CHECK(fault.member("group_description").text == "default_pg");
  CHECK(fault.member("number").integer() == 3);
  CHECK(fault.member("tensors").text == "float32[8]");
  CHECK(fault.member("own_call").member("number").integer() == 2);
  CHECK(numbers_in(said.member("waits").item(0).member("awaited_ranks")) == std::vector{2});
}

TEST_CASE("weft hang exits with 0 for a healthy job and with 2 for no evidence") {
  const TempDir folder;
  WrittenDumps job(2);
  job.add_to_all({});
  job.write(folder, "dumps/rank_{}");
  const CommandResult healthy = run_shell(folder.path(), "weft hang dumps");
  CHECK(healthy.exit_code == 0);
  CHECK(healthy.out.find("healthy") != std::string::npos);
  CHECK(run_shell(folder.path(), "echo step 1 | weft hang -").exit_code == 2);
  CHECK(run_shell(folder.path(), "weft hang nowhere").exit_code == 2);
}

TEST_CASE("weft report and weft import answer for dumps, and other verbs point to weft hang") {
  const TempDir folder;
  job_without_rank_2().write(folder, "dumps/rank_{}.json");
  for (const char* line :
       {"weft report dumps", "weft import dumps/*", "tar czf d.tgz dumps && weft report d.tgz"}) {
    const CommandResult run = run_shell(folder.path(), line);
    CHECK(run.exit_code == 0);
    CHECK(run.out.find("Rank 2 stopped the job.") != std::string::npos);
  }
  CHECK(run_shell(folder.path(), "weft whatif dumps").err.find("`weft hang`") != std::string::npos);
  folder.write("dumps/config.json", "{}");
  folder.write(
      "dumps/trace.json",
      R"({"traceEvents":[{"ph":"X","cat":"cpu_op","name":"a","pid":1,"tid":1,"ts":1,"dur":1}]})");
  CHECK(run_shell(folder.path(), "weft report dumps").err.find("`weft hang`") != std::string::npos);
}

TEST_CASE("text from a dump cannot steer the terminal") {
  const TempDir folder;
  WrittenDumps job = job_without_rank_2();
  for (const int rank : {0, 1, 3}) {
    job.calls[rank].back().name = "\\u001bop";
    job.calls[rank].back().more = R"("frames":[{"name":"\u001b[2J","filename":"a.py","line":1}],)";
  }
  job.write(folder);
  const std::string out = run_shell(folder.path(), "weft hang .").out;
  CHECK(out.find("a.py:1") != std::string::npos);
  CHECK(out.find('\x1B') == std::string::npos);
}

}  // namespace weft::test
