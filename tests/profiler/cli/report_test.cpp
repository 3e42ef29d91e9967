#include <doctest/doctest.h>
#include <fmt/format.h>
#include <simdjson.h>

#include <sstream>

#include "tests/profiler/today/written_trace.h"

namespace weft::test {
namespace {

/// Two steps of a GEMM, an all-reduce and the optimizer, which the host waits for. Rank 5's first
/// GEMM takes 600 us longer.
void write_job_with_straggler(const TempDir& folder, int ranks) {
  for (int rank = 0; rank < ranks; ++rank) {
    WrittenTrace trace = rank_trace(rank, ranks);
    for (int step = 0; step < 2; ++step) {
      const int at = 1000 * step;
      const int ready = step == 1 ? 1700 : (rank == 5 ? 700 : 100);
      trace.range(fmt::format("ProfilerStep#{}", step), at, 1000);
      trace.queued("gemm", at, at, ready).queued(kAllReduce, at + 10, ready, at + 800);
      trace.queued("adam", at + 20, at + 800, at + 1000).synchronise(at + 30, at + 1000);
    }
    folder.write(fmt::format("job/{}.json", rank), trace.text());
  }
}

}  // namespace

TEST_CASE("the report of 1,024 ranks opens with the late one, and fits one screen") {
  const TempDir folder;
  write_job_with_straggler(folder, 1024);
  const CommandResult result = run_shell(folder.path(), "weft report job");
  INFO(result.out, result.err);
  CHECK(result.out.find("\n1. Rank 5 is a straggler") < result.out.find("whole span  compute"));
  CHECK(result.out.find("whole span  compute") != std::string::npos);
  std::istringstream lines(result.out);
  int count = 0;
  for (std::string line; std::getline(lines, line); ++count) CHECK(line.size() <= 100);
  CHECK(count <= 36);
}

TEST_CASE("the report's JSON has findings and collectives, of the chosen part only") {
  const TempDir folder;
  write_job_with_straggler(folder, 8);
  const auto field = [&](const std::string& options, const char* pointer) {
    simdjson::dom::parser parser;
    const CommandResult result = run_shell(folder.path(), "weft report job --json " + options);
    simdjson::dom::element found;
    const bool exists =
        parser.parse(result.out).at_pointer(pointer).get(found) == simdjson::SUCCESS;
    return exists ? simdjson::minify(found) : "absent";
  };
  CHECK(field("", "/findings/0/kind") == R"("late_rank")");
  CHECK(field("", "/findings/0/ranks") == "[5]");
  CHECK(field("", "/findings/0/cost_ns") == "525000");
  CHECK(field("", "/findings/0/start_ns") == "100000");
  CHECK(field("", "/findings/0/end_ns") == "800000");
  CHECK(field("", "/ranks/0/steps/1/exposed_comm_ns") == "100000");
  CHECK(field("", "/collectives") == "absent");
  CHECK(field("--collectives", "/collectives/0/last_rank") == "5");
  CHECK(
      field("--collectives", "/collectives/0/per_rank/0") ==
      R"({"rank":0,"start_ns":100000,"duration_ns":700000,"wait_ns":600000,"exposed_ns":700000})");
  CHECK(field("--ranks 4-5", "/findings/0/ranks") == "[5]");
  CHECK(field("--ranks 0-3", "/findings/0/ranks") == "[5]");
  CHECK(field("--ranks 0-3", "/ranks/4") == "absent");
  for (const std::string part : {"--steps 1", "--window 1ms:"}) {
    const std::string findings = field(part, "/findings");
    CHECK_MESSAGE(findings.find(R"("compute_stream")") != std::string::npos, part);
    CHECK_MESSAGE(findings.find(R"("late_rank")") == std::string::npos, part);
  }
  for (const std::string part : {"--steps 1", "--window 1ms:"}) {
    CHECK_MESSAGE(field(part + " --collectives", "/collectives/0/per_rank/0/start_ns") == "1700000",
                  part);
  }
}

}  // namespace weft::test
