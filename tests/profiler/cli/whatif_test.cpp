// The critical path and what-if, on a job small enough to work out by hand.
#include <doctest/doctest.h>

#include "tests/profiler/today/written_trace.h"

namespace weft::test {
namespace {

constexpr const char* kLoader = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__";

/// Four steps, in microseconds: the loader, a launch of 10, a GEMM of 300, an all-reduce whose
/// transfer takes 200 once both ranks have joined it, and 90 on the host after waiting for that.
WrittenTrace loading_trace(int rank, int own_load, int slowest_load) {
  WrittenTrace trace = rank_trace(rank);
  const int done = slowest_load + 510;
  for (int step = 0; step < 4; ++step) {
    const int at = (done + 90) * step;
    const int loaded = at + own_load;
    trace.range(fmt::format("ProfilerStep#{}", step), at, done + 90).range(kLoader, at, own_load);
    trace.queued("gemm", loaded, loaded + 10, loaded + 310);
    trace.queued(kAllReduce, loaded + 10, loaded + 310, at + done);
    trace.synchronise(loaded + 20, at + done).range("log", at + done, 90);
  }
  return trace;
}

/// In `job`, rank 0 loads for 100 us and rank 1 for 400, so a step takes 1,000.
struct Planner : TraceUser {
  Planner() {
    write("job/0.json", loading_trace(0, 100, 400));
    write("job/1.json", loading_trace(1, 400, 400));
  }

  std::string printed(const std::string& line) const {
    const CommandResult result = run(line);
    REQUIRE_MESSAGE(result.exit_code == 0, line, ": ", result.err);
    return result.out;
  }
  void check_prints(const std::string& line, std::initializer_list<const char*> parts) const {
    const std::string text = printed(line);
    for (const std::string part : parts)
      CHECK_MESSAGE(text.find(part) != std::string::npos, part, " is not in\n", text);
  }
};

TEST_CASE_FIXTURE(Planner, "the critical path runs through the slow loader, not the wait for it") {
  CHECK(printed("weft report job --table critical_path_kinds --csv | cut -d, -f1-3") ==
        "\"kind\",\"time_ns\",\"mean_ns\"\n\"data_loading\",1600000,400000\n"
        "\"compute\",1200000,300000\n\"communication\",800000,200000\n\"host\",400000,100000\n");
  CHECK(values("weft report job", {"/critical_path/length_ns", "/critical_path/step_count",
                                   "/critical_path/parts/0/time_ns", "/critical_path/steps/4",
                                   "/critical_path/names/1/name", "/critical_path/names/1/ranks",
                                   "/critical_path/dropped_edges"}) ==
        R"(4000000 4 1600000 {"step":1,"kind":"data_loading","time_ns":400000} "gemm" [1] 0)");
  CHECK(values("weft report job --steps 1-2", {"/critical_path/length_ns"}) == "2000000");
  printed("weft import job");
  CHECK(printed("weft query --csv 'SELECT gain_ns, gain_pct FROM findings WHERE NOT repeat AND "
                "finding_id = 0' | tail -n +2") == "400000,40\n");
  CHECK(printed("weft query --csv \"SELECT before_ns, predicted_ns FROM predictions WHERE kind = "
                "'no_straggler'\" | tail -n +2") == "1000000,700000\n");
  CHECK(printed("weft query --csv \"SELECT step, rank, time_ns FROM critical_path WHERE kind = "
                "'data_loading' AND step > 1\" | tail -n +2") == "2,1,400000\n3,1,400000\n");
  CHECK(printed("weft query --csv 'SELECT DISTINCT sum(time_ns) FROM critical_path GROUP BY step' "
                "| tail -n +2") == "1000000\n");
}

TEST_CASE_FIXTURE(Planner, "the report and the page open with the step, its parts and the gain") {
  // With no time in any loader, a step takes 600 us.
  CHECK(values("weft report job", {"/findings/0/kind", "/findings/0/ranks",
                                   "/findings/0/gain_ns"}) == R"("data_loading" [1] 400000)");
  check_prints("weft report job | head -14",
               {"The mean step takes 1.00 ms (steps 0-3, on rank 0,",
                "\ndata loading   400 us  40.0%  rank 1 ", "400 us in enumerate(DataLoader)",
                "\n1. Data loading on rank 1", "Gain: 400 us, 40% of the step (cause observed)"});
  check_prints("weft export job -o a.html && cat a.html",
               {"<b>1.00 ms</b><small>the mean step", "<b>400 us</b><small>gain, 40% of the step"});
}

TEST_CASE_FIXTURE(Planner, "a finding that repeats a cause is shown only on request") {
  check_prints("weft report job --json", {R"("kind":"late_rank")", R"("repeat":true)"});
  check_prints("weft report job --all", {"Rank 1 is a straggler"});
  CHECK(printed("weft report job && weft export job -o a.html && cat a.html")
            .find("Rank 1 is a straggler") == std::string::npos);
}

TEST_CASE_FIXTURE(Planner, "a job that only computes has nothing worth fixing") {
  write("busy.json", WrittenTrace().range("ProfilerStep#0", 0, 1000).kernel("gemm", 2, 998));
  check_prints("weft report busy.json", {"Nothing is worth more than 3% of the step"});
  check_prints("weft export busy.json -o a.html && cat a.html",
               {"Nothing is worth more than 3% of the step"});
}

TEST_CASE_FIXTURE(Planner, "whatif predicts the step that each change leaves") {
  for (const auto& [change, step_us] : std::vector<std::pair<std::string, int>>{
           {"", 1000},
           {"--scale communication=0.5", 900},
           {"--scale data_loading=0", 600},
           {"--scale data_loading=0@1", 700},  // Rank 0's loader is then the slowest.
           {"--scale data_loading=0@0", 1000},
           {"--like-peers 1", 700},
           {"--scale compute=2@0", 1000},  // It had 300 us to spare.
           {"--scale compute=3@0", 1300},
           {"--scale host=0.5", 750},
           {"--scale 'gem*=0.5' --scale log=0", 760},
           {"--scale gemm=0.5 --compute log --steps 1-2", 850}}) {
    const std::string command = "weft whatif job " + change;
    INFO(command);
    CHECK(values(command, {"/before_ns", "/predicted_ns"}) ==
          fmt::format("1000000 {}000", step_us));
  }
}

TEST_CASE_FIXTURE(Planner, "whatif shows the new critical path beside the old, as a prediction") {
  const std::string line = "weft whatif job --scale data_loading=0@1";
  check_prints(
      line, {"What if: --scale data_loading=0@1\n", "Traced:    1.00 ms",
             "Predicted:  700 us  -300 us, -30.0%", "\ndata loading   400 us     100 us  -300 us",
             "a prediction", "No GPU run has validated it."});
  CHECK(values(line, {"/critical_path/length_ns", "/critical_path/parts/0/kind",
                      "/critical_path/names/0/ranks", "/before_critical_path/parts/0/kind",
                      "/changes/scales/0/ranks"}) == R"(2800000 "compute" [0] "data_loading" "1")");
}

TEST_CASE_FIXTURE(Planner, "the predicted run is exported and stored, and says what it is") {
  printed("weft whatif job --scale communication=0.5 -o fast.json.gz --name fast");
  for (const std::string source : {"fast", "fast.json.gz"}) {
    CHECK_MESSAGE(
        values("weft report " + source, {"/mean_step_ns", "/ranks/1/comm_ns"}) == "900000 400000",
        source);
  }
  check_prints("weft report fast --json", {R"("code":"predicted")", "--scale communication=0.5"});
  CHECK(values("weft diff job fast", {"/before_ns", "/after_ns"}) == "1000000 900000");
  check_prints("weft whatif job --scale host=0.5 -o a.html && cat a.html",
               {"predicted by a replay", "<b>750 us</b><small>the mean step"});
}

TEST_CASE_FIXTURE(Planner, "a change that finds nothing to change is told in every output") {
  for (const std::string change : {"--scale comms=0", "--bucket-mb 25", "--fuse --ignore gemm"}) {
    const CommandResult result = run("weft whatif job " + change);
    INFO(change, result.out, result.err);
    CHECK(result.exit_code == 0);
    CHECK(result.out.find("\nNOT APPLIED: --") != std::string::npos);
    CHECK(result.err.find("[nothing_changed]") != std::string::npos);
    check_prints("weft whatif job --json " + change,
                 {R"("code":"nothing_changed")", R"("predicted_ns":1000000,)"});
  }
}

TEST_CASE_FIXTURE(Planner,
                  "whatif refuses what it cannot replay, with the cure, and saves nothing") {
  write("idle.json", WrittenTrace().range("setup", 0, 100));
  for (const auto& [arguments, cure] : std::vector<std::pair<std::string, std::string>>{
           {"job --scale compute", "WHAT=FACTOR"},
           {"job --scale compute=-1", "a factor from 0"},
           {"job --scale compute=nan", "a factor from 0"},
           {"job --scale compute=1@7", "no rank 7"},
           {"job --like-peers 7", "no rank 7"},
           {"job --scale host=1e4 --scale log=1e4", "give smaller ones"},
           {"job --bandwidth 0", "twice as fast"},
           {"job --bucket-mb 25MB", "give a number"},
           {"job -o a.txt", ".pftrace"},
           {"idle.json", "no work to replay"}}) {
    const std::string command = "weft whatif --name p " + arguments;
    const CommandResult result = run(command);
    INFO(command, ": ", result.err);
    CHECK(result.exit_code == 2);
    CHECK(result.out == "");
    CHECK(result.err.find(cure) != std::string::npos);
  }
  CHECK(!std::filesystem::exists(folder / "weft.db"));
}

TEST_CASE_FIXTURE(Planner, "the kinds of time are completed after --scale") {
  CHECK(printed("weft complete -- whatif job --scale com") == "words\ncommunication=\ncompute=\n");
}

}  // namespace
}  // namespace weft::test
