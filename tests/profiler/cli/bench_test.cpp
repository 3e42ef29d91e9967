#include <doctest/doctest.h>

#include <algorithm>
#include <sstream>

#include "profiler/analysis/overlap.h"
#include "profiler/source/source.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

using Words = std::vector<std::string>;

std::vector<Words> bench_rows(const std::string& table) {
  std::vector<Words> rows;
  std::istringstream lines(table);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('#')) continue;
    std::istringstream words(line);
    rows.emplace_back();
    for (std::string word; words >> word;) rows.back().push_back(word);
  }
  return rows;
}

// Starts a benchmark whose timing pass would take days, and runs `action` once the traced pass has
// reached the spools. There, $! is the launcher.
CommandResult disturb_bench(const TempDir& dir, const std::string& action) {
  return run_shell(dir.path(), R"(
    TMPDIR=$PWD weft bench all_reduce -e 4K -n 10000000 --link 1MB/s &
    for i in $(seq 600); do
      [ $(grep -ls all_reduce weft-capture-*/* | wc -l) = 2 ] && break; sleep 0.05
    done
    )" + action + "; wait $!");
}

TEST_CASE("bench prints nccl-tests' columns for each collective, with nothing wrong") {
  const TempDir dir;
  const std::vector<std::pair<std::string, Words>> cases = {
      {"all_reduce -d bfloat16 -o avg", {"4096", "2048", "bfloat16", "avg", "-1"}},
      {"all_gather -d double", {"4080", "170", "double", "none", "-1"}},
      {"reduce_scatter -d int8 -o prod --symmetric", {"4080", "1360", "int8", "prod", "-1"}}};
  for (const auto& entry : cases) {
    const auto result =
        run_shell(dir.path(), "weft bench " + entry.first + " --ranks 3 -b 8 -e 4K -f 8 -n 2");
    INFO(result.out, result.err);
    REQUIRE(result.exit_code == 0);
    const auto rows = bench_rows(result.out);
    REQUIRE(rows.size() == 4);
    for (const Words& row : rows) {
      REQUIRE(row.size() == 13);
      CHECK(row[8] == "0");
      CHECK(row[12] == "0");
    }
    CHECK(Words(rows[3].begin(), rows[3].begin() + 5) == entry.second);
  }
  CHECK(source::list(dir / "weft.db").size() == 3);
}

TEST_CASE("a paced fused op is saved with its figures, its label and its trace") {
  const TempDir dir;
  for (const std::string op : {"all_gather_matmul", "matmul_reduce_scatter"}) {
    const std::string line = "weft bench " + op + " --ranks 3 --shape 48,20,28 --link 50MB/s -n 2";
    const auto result = run_shell(dir.path(), line + " --json");
    INFO(result.out, result.err);
    REQUIRE(result.exit_code == 0);
    const model::Run run = source::open(op, dir / "weft.db");
    for (const char* part :
         {R"("wrong":0)", R"("paced_link":"50 MB/s")", "gemm_us", "overlap_efficiency", "path"}) {
      CHECK(result.out.find(part) != std::string::npos);
      CHECK(run.attributes.at("bench").find(part) != std::string::npos);
    }
    CHECK(run.attributes.at("paced_link") == "50 MB/s");
    REQUIRE(run.ranks.size() == 3);
    for (const analysis::RankFigures& rank : analysis::measure(run)) {
      CHECK(rank.comm_ns > 0);
      CHECK(rank.compute_ns > 0);
    }
    CHECK(run_shell(dir.path(), line).out.find("# Paced link: 50 MB/s") != std::string::npos);
  }
}

TEST_CASE("only the traced pass is traced, and only by one tool") {
  const TempDir dir;
  const auto saved = [&](const std::string& prefix, const std::string& flags) {
    const auto result = run_shell(dir.path(), prefix + " weft bench all_reduce -e 64 " + flags);
    REQUIRE_MESSAGE(result.exit_code == 0, result.err);
    return source::open(source::list(dir / "weft.db").back().name, dir / "weft.db");
  };
  const std::size_t events = saved("", "-n 1").event_count();
  CHECK(events >= 6);
  CHECK(saved("", "-n 50").event_count() == events);
  CHECK(saved("", "--no-trace").event_count() == 0);
  const model::Run foreign = saved("NVTX_INJECTION64_PATH=$PWD/other-tool.so", "");
  CHECK(foreign.event_count() == 0);
  REQUIRE(foreign.warnings.size() == 1);
  CHECK(foreign.warnings[0].code == "not_captured");
}

TEST_CASE("bad benchmark flags get one line and exit code 2, and make no store") {
  const TempDir dir;
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"allreduce", "all_reduce"},
      {"all_reduce --ranks 0", "--ranks"},
      {"all_reduce --backend pigeon", "shm"},
      {"all_reduce -b 2M -e 1M", "-b 2M"},
      {"all_reduce -e 12X", "12X"},
      {"all_reduce -b 1T --ranks 64", "GiB"},
      {"all_reduce -n 0", "-n"},
      {"all_reduce -d fp8", "bfloat16"},
      {"all_reduce --link 500", "500MB/s"},
      {"all_reduce --shape 8,8,8", "fused"},
      {"all_gather_matmul --shape 8,8", "M,N,K"},
      {"all_gather_matmul --shape 8,0,8", "N in"},
      {"all_gather_matmul --shape 8,8,8 --ranks 3", "divide"},
      {"all_gather_matmul -d int32", "int32"},
      {"matmul_reduce_scatter -o max", "avg"}};
  for (const auto& entry : cases) {
    const auto result = run_shell(dir.path(), "weft bench " + entry.first);
    INFO(entry.first, ": ", result.err);
    CHECK(result.exit_code == 2);
    CHECK(result.out.empty());
    CHECK(std::count(result.err.begin(), result.err.end(), '\n') == 1);
    CHECK(result.err.find(entry.second) != std::string::npos);
  }
  CHECK(std::filesystem::is_empty(dir.path()));
}

TEST_CASE("a killed rank or an interruption is told once, and the trace so far is saved") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"kill -KILL $(cut -d' ' -f2 /proc/$!/task/$!/children)", "rank 1 was ended by signal 9"},
      {"kill -TERM $!", "interrupted"}};
  if (!std::filesystem::exists("/proc/thread-self/children")) {
    report_skip("this kernel does not list a process's children");
    return;
  }
  for (const auto& entry : cases) {
    const TempDir dir;
    const auto result = disturb_bench(dir, entry.first);
    INFO(result.err);
    CHECK(result.exit_code == 3);
    CHECK(result.err.find("weft: " + entry.second) != std::string::npos);
    CHECK(result.err.find("weft: ") == result.err.rfind("weft: "));
    const model::Run run = source::open("all_reduce", dir / "weft.db");
    CHECK(run.event_count() > 0);
    REQUIRE(!run.warnings.empty());
    CHECK(run.warnings.back().code == "bench_failed");
  }
}

}  // namespace
}  // namespace weft::test
