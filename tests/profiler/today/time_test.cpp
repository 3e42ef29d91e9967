#include "tests/profiler/today/written_trace.h"

namespace weft::test {

namespace {

/// 200 calls, a second apart, in which nobody waits. The second rank's clock is ahead and fast.
void write_two_clocks(const TraceUser& user, const char* host, double ahead, double fast) {
  for (const int rank : {0, 1}) {
    WrittenTrace trace = rank_trace(rank, 2, rank == 0 ? "node" : host);
    for (int call = 0; call < 200; ++call) {
      const double at = 1e6 * call + 997 * (call * call % 13);
      trace.kernel(kAllReduce, 1000 + at + rank * (ahead + fast * at), 40, 20,
                   fmt::format(R"("Collective name":"allreduce","Process Group Name":"0",)"
                               R"("Process Group Ranks":"[0, 1]","Seq":{})",
                               call));
    }
    user.write(fmt::format("j/{}.json", rank), trace);
  }
}

}  // namespace

TEST_CASE_FIXTURE(TraceUser, "hosts of one name can have two clocks, which an export aligns") {
  write_two_clocks(*this, "node", 300, 0);
  CHECK(report("j", {"/wait_pct", "/ranks/1/clock_offset_ns"}) == "0 -300000");
  CHECK(values("weft export j -o o.json >&2; weft report o.json",
               {"/wait_pct", "/ranks/1/clock_offset_ns"}) == "0 0");
  CHECK(run("weft export j -o j/o.json").exit_code == 0);
  CHECK(report("j", {"/ranks/2"}) == "absent");
}

TEST_CASE_FIXTURE(TraceUser, "a clock that drifts by 20 ppm makes nobody wait") {
  write_two_clocks(*this, "far", 5000, 20e-6);
  // One offset for all would be 2 ms out at both ends, where a call takes 40 us.
  CHECK(std::stod(report("j", {"/wait_pct"})) < 1);
}

TEST_CASE_FIXTURE(TraceUser, "pairs and the whole job can share a stream") {
  for (int rank = 0; rank < 4; ++rank) {
    const int pair = rank / 2;
    WrittenTrace trace =
        rank_trace(rank, 4, "node",
                   fmt::format(R"({{"pg_name":"0","pg_size":4,"ranks":[0,1,2,3]}},)"
                               R"({{"pg_name":"{}","pg_size":2,"ranks":[{},{}]}})",
                               1 + pair, 2 * pair, 2 * pair + 1));
    for (int at = 1000; at < 4000; at += 500) {
      trace.kernel("vllm::cross_device_reduce_2stage", at + 15 * pair, 50);
      trace.kernel("ncclDevKernel_AllGather_RING_LL", at + 200, 30);
    }
    write(fmt::format("j/{}.json", rank), trace);
  }
  CHECK(report("j", {"/wait_pct", "/collectives/0/per_rank/2", "/collectives/1/per_rank/0/rank",
                     "/collectives/2/per_rank/3/rank"}) == "0 absent 2 3");
}

TEST_CASE_FIXTURE(TraceUser, "time between captures, or between chosen steps, is not idle") {
  write_job("j/first/r");
  write_job("j/second/r", 60e6);
  CHECK(report("j", {"/ranks/0/span_ns", "/ranks/0/idle_ns", "/mean_step_ns",
                     "/findings/1/kind"}) == R"(3400000 1800000 500000 "late_rank")");
  CHECK(report("j/first --steps 0,2", {"/ranks/0/span_ns", "/mean_step_ns"}) == "400000 500000");
}

TEST_CASE_FIXTURE(TraceUser, "a profiler that starts late hides no late rank, and makes none") {
  write("j/0.json", with_steps(rank_trace(0).kernel(kAllReduce, 10, 2e6, 20), true, 2e6 + 100));
  write("j/1.json", with_steps(rank_trace(1).kernel(kAllReduce, 2e6, 10, 20), false, 2e6 + 100));
  // The long wait for rank 1 ends before the first step, so no step gains without it.
  CHECK(report("j", {"/findings/0/kind", "/findings/1/kind", "/findings/1/ranks",
                     "/findings/1/gain_ns", "/findings/2"}) ==
        R"("host_bound" "late_rank" [0] 60000 absent)");
}

TEST_CASE_FIXTURE(TraceUser, "a step lasts until the next one starts, whatever marks it") {
  for (const char* name : {"step[DECODE bs=4]", "execute_context_0(0)_generation_4(4)"}) {
    WrittenTrace trace;
    for (const int at : {0, 300, 600}) trace.range(name, at, 100).kernel("gemm", at + 10, 50);
    write("t.json", trace);
    CHECK(report("t.json", {"/mean_step_ns", "/ranks/0/steps/1/idle_ns",
                            "/ranks/0/steps/2/whole"}) == "300000 250000 false");
    CHECK(values("weft diff t.json t.json", {"/before_ns"}) == "300000");
  }
}

TEST_CASE_FIXTURE(TraceUser, "one host name hides no offset, be it short or far") {
  for (const double ahead : {300.0, 2e6}) {
    for (const int rank : {0, 1}) {
      // With no group named, streams a little apart could as well be two groups.
      const char* groups = ahead < 1e6 ? R"({"pg_name":"0","pg_size":2,"ranks":[0,1]})" : "";
      WrittenTrace trace = rank_trace(rank, 2, "node", groups);
      for (int call = 0; call < 12; ++call) {
        const double wait = rank == 0 ? 200 : 0;
        trace.kernel(kAllReduce, 1000 + 5000 * call + 97 * (call * call % 7) + rank * ahead - wait,
                     800 + wait);
      }
      write(fmt::format("j/{}.json", rank), trace);
    }
    CHECK_MESSAGE(report("j", {"/late_ranks/0/rank", "/late_ranks/0/wait_ns"}) == "1 2400000",
                  ahead);
  }
}

TEST_CASE_FIXTURE(TraceUser, "steps may count in fours") {
  WrittenTrace trace;
  for (const int step : {0, 4, 8}) trace.range(fmt::format("train {}", step), 100 * step, 50);
  write("t.json", trace);
  CHECK(report("t.json --step-name train", {"/mean_step_ns"}) == "400000");
}

}  // namespace weft::test
