#include "tests/profiler/today/written_trace.h"

namespace weft::test {

namespace {

/// Each step loads for the given time, then computes for 100 us and communicates for 100 us.
WrittenTrace loading_steps(int rank, const std::vector<int>& loads, bool communicates = true) {
  WrittenTrace trace = rank_trace(rank);
  int at = 0;
  for (int step = 0; const int load : loads) {
    trace.range(fmt::format("ProfilerStep#{}", step++), at, load + 200).range("load", at, load);
    trace.kernel("gemm", at + load, 100);
    if (communicates) trace.kernel(kAllReduce, at + load + 100, 100, 20);
    at += load + 200;
  }
  return trace;
}

struct GateUser : TraceUser {
  GateUser() { write_both("before", usual); }

  void write_both(const char* name, const std::vector<int>& loads, bool communicates = true) const {
    for (const int rank : {0, 1}) {
      write(fmt::format("{}/{}.json", name, rank), loading_steps(rank, loads, communicates));
    }
  }
  int gate() const { return run("weft diff before after --fail-above 5").exit_code; }

  const std::vector<int> usual = std::vector(10, 50);
};

}  // namespace

TEST_CASE_FIXTURE(GateUser, "the gate refuses a capture that lost work") {
  write_both("after", usual);
  CHECK(gate() == 0);
  std::string code;
  SUBCASE("empty_ranks") {
    write("after/1.json", rank_trace(1));
    code = "empty_ranks";
  }
  SUBCASE("short_capture") {
    write_both("after", {50});
    code = "short_capture";
  }
  SUBCASE("one rank is cut") {
    write("after/1.json", loading_steps(1, {50}));
    code = "short_capture";
  }
  SUBCASE("the kernels stop early") {
    WrittenTrace trace = loading_steps(1, {50, 50, 50});
    for (int step = 3; step < 10; ++step)
      trace.range(fmt::format("ProfilerStep#{}", step), 750 + step, 1);
    write("after/1.json", trace);
    code = "short_capture";
  }
  SUBCASE("one rank lost its collectives") {
    write("after/1.json", loading_steps(1, usual, false));
    code = "lost_communication";
  }
  SUBCASE("lost_communication") {
    write_both("after", usual, false);
    code = "lost_communication";
  }
  SUBCASE("broken_capture") {
    const std::string text = loading_steps(1, usual).text();
    folder.write("after/1.json", text.substr(0, text.size() - 30));
    code = "broken_capture";
  }
  CHECK(gate() == 2);
  CHECK(values("weft diff before after", {"/verdict", "/warnings/0/code"}) ==
        fmt::format(R"("incomparable" "{}")", code));
}

TEST_CASE_FIXTURE(GateUser, "a few slow steps fail the gate, and the range that grew is named") {
  write_both("after", {800, 800, 50, 50, 800, 50, 50, 800, 50, 50});
  CHECK(gate() == 1);
  CHECK(values("weft diff before after",
               {"/verdict", "/after_ns", "/after/median_step_ns", "/after/p95_step_ns",
                "/after/outlier_steps", "/host_ranges/0/name", "/warm_up_steps"}) ==
        R"("slower" 550000 250000 1000000 [0,1,4,7] "load" 0)");
}

TEST_CASE_FIXTURE(GateUser, "only a lone slow first step is warm-up") {
  write_both("after", {5000, 50, 50, 50, 50, 50, 50, 50, 50, 50});
  CHECK(gate() == 0);
  CHECK(values("weft diff before after", {"/warm_up_steps"}) == "1");
}

TEST_CASE_FIXTURE(GateUser, "the baseline's warm-up hides no regression") {
  write_both("before", {9000, 50, 50});
  write_both("after", {8000, 150, 150});
  CHECK(gate() == 1);
  write_both("before", {9000, 4000, 50, 50, 50});
  write_both("after", {7000, 4000, 150, 150, 150});
  CHECK(values("weft diff before after", {"/warm_up_steps", "/before_ns", "/after_ns"}) ==
        "2 250000 350000");
}

TEST_CASE_FIXTURE(GateUser, "a server that waits less for requests is not as fast as before") {
  for (const int pass : {100, 200}) {
    WrittenTrace trace;
    for (int at = 0; at < 5000; at += 1000)
      trace.range("step[DECODE bs=1]", at, pass + 20).kernel("gemm", at + 10, pass);
    write(fmt::format("{}.json", pass), trace);
  }
  CHECK(run("weft diff 100.json 200.json --fail-above 5").exit_code == 2);
  CHECK(run("weft diff 100.json 200.json --fail-above 5 --metric compute").exit_code == 1);
}

TEST_CASE_FIXTURE(GateUser, "a stall that the ranks see in different steps counts once") {
  write("after/0.json", loading_steps(0, {50, 50, 1050, 50, 50, 50, 50, 50, 50, 50}));
  write("after/1.json", loading_steps(1, {50, 50, 50, 1050, 50, 50, 50, 50, 50, 50}));
  CHECK(values("weft diff before after", {"/before_ns", "/after_ns"}) == "250000 350000");
}

}  // namespace weft::test
