#include <doctest/doctest.h>

#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

/// Three steps of one kernel each, which last 100, 90 and 120 times `unit_us`.
std::string trace_of_steps(int unit_us, const std::string& step_name = "ProfilerStep") {
  std::string events;
  int now = 0;
  int number = 0;
  for (const int length : {100, 90, 120}) {
    const std::string time =
        R"(,"ts":)" + std::to_string(now) + R"(,"dur":)" + std::to_string(length * unit_us) + "}";
    events.append(now == 0 ? "" : ",").append(R"({"ph":"X","cat":"user_annotation","name":")");
    events.append(step_name).append("#").append(std::to_string(number++));
    events.append(R"(","pid":1,"tid":1)").append(time);
    events.append(R"(,{"ph":"X","cat":"kernel","name":"gemm","pid":0,"tid":7)").append(time);
    now += length * unit_us;
  }
  return R"({"traceEvents":[)" + events + "]}";
}

void check_diff(const TempDir& folder, const std::string& arguments, int exit_code,
                const std::string& part) {
  const CommandResult result = run_shell(folder.path(), "weft diff " + arguments);
  CAPTURE(arguments);
  CHECK(result.exit_code == exit_code);
  CHECK_MESSAGE((result.out + result.err).find(part) != std::string::npos, result.out, result.err);
}

}  // namespace

TEST_CASE("--fail-above 5 passes a run against itself and fails a copy that is 10% slower") {
  const TempDir folder;
  folder.write("a.json", trace_of_steps(10));
  folder.write("b.json", trace_of_steps(11));
  check_diff(folder, "a.json a.json --fail-above 5", 0, "Passed");
  check_diff(folder, "a.json b.json --fail-above 5 --json", 1,
             R"({"verdict":"slower","metric":"step_time","before_ns":1033333,"after_ns":1136667,)");
  check_diff(folder, "a.json b.json --fail-above 10", 0, "Passed");
  check_diff(folder, "b.json a.json --fail-above 5", 0, "Faster");
  check_diff(folder, "a.json b.json", 0, "Slower");
  check_diff(folder, "a.json b.json --steps 2 --json", 0, R"("before_ns":1200000)");
  for (const char* limit : {"five", "nan", "''"}) {
    check_diff(folder, std::string("a.json b.json --fail-above ") + limit, 2, "--fail-above");
  }
  check_diff(folder, "a.json b.json --metric speed", 2, "step_time, span");
  check_diff(folder, "a.json b.json --metric bench_time", 2, "not a run of weft bench");
}

TEST_CASE("with no steps the gate needs a metric") {
  const TempDir folder;
  folder.write("a.json", trace_of_steps(10, "train"));
  folder.write("b.json", trace_of_steps(11, "train"));
  check_diff(folder, "a.json b.json --json", 0, R"("metric":"span","before_ns":3100000)");
  check_diff(folder, "a.json b.json --fail-above 5", 2, "--metric span");
  check_diff(folder, "a.json b.json --fail-above 5 --metric step_time", 2, "no whole step");
  check_diff(folder, "a.json b.json --fail-above 5 --metric span", 1, "FAILED");
  check_diff(folder, "a.json b.json --fail-above 5 --step-name train", 1, "step time is +10.0%");
}

TEST_CASE("a stored sweep is the same as itself") {
  const TempDir folder;
  const std::string bench = "weft bench all_reduce -b 8 -e 32 -f 2 -n 2 -w 0 --no-trace --name one";
  REQUIRE(run_shell(folder.path(), bench).exit_code == 0);
  check_diff(folder, "one one --fail-above 5 --json", 0,
             R"({"verdict":"same","metric":"bench_time")");
  check_diff(folder, "one one", 0, "32 B");
}

TEST_CASE("real traces from different GPUs are told to be so") {
  const auto control = shared_trace("diff-control");
  const auto other = shared_trace("diff-test");
  if (!control || !other) return;
  check_diff(TempDir(), "'" + control->string() + "' '" + other->string() + "'", 0,
             "NVIDIA A100-PG509-200 before, Tesla V100-SXM2-16GB after");
}

}  // namespace weft::test
