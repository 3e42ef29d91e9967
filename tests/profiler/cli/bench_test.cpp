#include <doctest/doctest.h>

#include <algorithm>
#include <sstream>

#include "profiler/analysis/figures/breakdown.h"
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
      {"all_reduce --backend mpi", "mpirun -n 2 weft bench all_reduce --backend mpi"},
      {"all_reduce --backend tcp", "--nproc-per-node 2 weft bench all_reduce --backend tcp"},
      {"all_reduce -c 2 --no-check", "not both"},
      {"all_reduce -g 8", "--ranks"},
      {"all_reduce -G 4", "graphs"},
      {"all_reduce -J nowhere/out.json", "nowhere"},
      {"all_gather --algorithm one_shot", "all_reduce"},
      {"broadcast -r 2", "0 to 1"},
      {"all_to_all --splits 1,2,3", "each of the 2 ranks"},
      {"all_to_all --splits 0,0", "above 0"},
      {"pass_q_decode --kv-heads 3", "divisor"},
      {"all_gather_matmul --shape 8:4,8,8", "last M"},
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

TEST_CASE("every op checks out in every type and reduction, with uneven and empty parts") {
  const TempDir dir;
  const std::string sweep = " -b 8 -e 5000 -f 25 -u 1";
  const std::vector<std::pair<std::string, std::size_t>> cases = {
      {"all_reduce --algorithm pipeline -m 2 -z 1 -a 3" + sweep, 120},
      {"all_reduce_coalesced --buffers 7 --splits 5,0,1" + sweep, 120},
      {"all_gather -R 2" + sweep, 24},
      {"reduce_scatter" + sweep, 120},
      {"broadcast -r all" + sweep, 72},
      {"reduce -r 2" + sweep, 120},
      {"all_to_all --splits 1,0,2,0,0,0,7,1,3" + sweep, 24},
      {"all_to_all_single --splits 3,0,1" + sweep, 24},
      {"all_to_all_single -g 1" + sweep, 24},
      {"gather -r all" + sweep, 72},
      {"scatter -r all" + sweep, 72},
      {"sendrecv" + sweep, 24},
      {"barrier", 8},
      {"all_gather_matmul --shape 3:12,5,7", 12},
      {"matmul_reduce_scatter --shape 3:12,5,7", 24},
      {"pass_q_decode --heads 4 --kv-heads 2 --head-dim 24 --context 50 --splits 4,0,1", 3}};
  for (const auto& entry : cases) {
    const auto result = run_shell(
        dir.path(), "weft bench " + entry.first + " --ranks 3 -d all -o all -n 1 -c 2 --no-trace");
    INFO(entry.first, result.out, result.err);
    CHECK(result.exit_code == 0);
    CHECK(bench_rows(result.out).size() == entry.second);
    CHECK(result.out.find("values : 0 OK") != std::string::npos);
  }
}

TEST_CASE("8-bit floats are moved, and not reduced") {
  const TempDir dir;
  const std::string flags = " --ranks 3 -b 4800 -e 4800 -n 1 --no-trace -d ";
  for (const char* type : {"f8e4m3", "float8_e5m2"}) {
    const auto result = run_shell(dir.path(), "weft bench all_gather" + flags + type);
    CHECK_MESSAGE(result.out.find("values : 0 OK") != std::string::npos, result.out, result.err);
    CHECK(run_shell(dir.path(), "weft bench all_reduce" + flags + type).exit_code == 2);
  }
}

TEST_CASE("a run without a trace keeps its table, and an unchecked one claims nothing") {
  const TempDir dir;
  const auto bench = run_shell(
      dir.path(), "weft bench sendrecv -b 8 -e 32 -f 2 --no-check --no-trace -J out.json");
  const auto rows = bench_rows(bench.out);
  REQUIRE(rows.size() == 3);
  CHECK(rows[0][8] == "N/A");
  CHECK(read_file(dir / "out.json").find(R"("wrong":null)") != std::string::npos);
  CHECK(bench_rows(run_shell(dir.path(), "weft report sendrecv").out) == rows);
  CHECK(run_shell(dir.path(), "weft report sendrecv --json").out.find(R"("code":"no_timeline")") !=
        std::string::npos);
}

}  // namespace
}  // namespace weft::test
