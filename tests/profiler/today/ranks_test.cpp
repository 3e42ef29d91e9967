#include "tests/profiler/today/written_trace.h"

namespace weft::test {

TEST_CASE_FIXTURE(TraceUser, "a merged file has its ranks, and counts once beside theirs") {
  WrittenTrace merged = rank_trace(0);
  for (const int rank : {0, 1}) {
    WrittenTrace part = rank_trace(rank);
    part.prefix = fmt::format("[TP0{}] ", rank);
    std::ranges::move(with_steps(part, rank == 1).events, std::back_inserter(merged.events));
  }
  write("j/merged.json", merged);
  check_is_job("j");
  write_job("j/r");
  check_is_job("j");
}

TEST_CASE_FIXTURE(TraceUser, "copies, exports and a front end are no further ranks") {
  write_job("j/r");
  write("j/api.json", WrittenTrace{.pid = 7}.range("serve", 900, 5000));
  CHECK(run("weft export j -o j/all.json.gz && cp j/r1.json 'j/r1 (1).json'").exit_code == 0);
  check_is_job("j");
}

TEST_CASE_FIXTURE(TraceUser, "each GPU of a process is a rank, unless it is only touched") {
  WrittenTrace trace = with_steps({}, false);
  trace.device = 1;
  write("two.json", with_steps(trace, true));
  check_is_job("two.json");
  write("stray.json", trace.kernel("fill", 1150, 2));
  CHECK(report("stray.json", {"/ranks/0/exposed_comm_ns", "/ranks/1"}) == "400000 absent");
}

TEST_CASE_FIXTURE(TraceUser, "two jobs in a folder each have their own late rank") {
  write_job("j/a");
  for (const int rank : {0, 1}) {
    WrittenTrace trace = rank_trace(rank);
    trace.pid += 50;
    write(fmt::format("j/b{}.json", rank), with_steps(trace, rank == 0, 1010));
  }
  CHECK(report("j", {"/late_ranks/0/rank", "/late_ranks/1/rank", "/late_ranks/1/wait_ns",
                     "/late_ranks/2"}) == "1 2 240000 absent");
}

TEST_CASE_FIXTURE(TraceUser,
                  "a merge keeps a job whole though one host has an earlier job's file") {
  write("a/r0.json", with_steps(rank_trace(0), false, 900'000));
  write("b/r1.json", with_steps(rank_trace(1), true, 900'000));
  WrittenTrace earlier = rank_trace(1);
  earlier.pid += 50;
  write("b/earlier.json", with_steps(earlier, false));
  CHECK(run("mkdir p && weft import a --db p/a.db && weft import b --db p/b.db && weft merge p")
            .exit_code == 0);
  CHECK(report("merged", {"/late_ranks/0/rank", "/late_ranks/0/wait_ns", "/ranks/2/rank"}) ==
        "1 240000 3");
}

TEST_CASE_FIXTURE(TraceUser, "a merge numbers the GPUs of files without ranks from host to host") {
  for (const int host : {9, 10}) {
    WrittenTrace trace = with_steps({.pid = host}, false, 1000 + host);
    trace.device = 1;
    write("trace.json", with_steps(trace, host == 10, 1000 + host));
    CHECK(run(fmt::format("mkdir -p p && weft import trace.json --db p/{}.db", host)).exit_code ==
          0);
  }
  const CommandResult merged = run("weft merge p --name all");
  CHECK(merged.err.find("order of the stores") != std::string::npos);
  CHECK(merged.err.find("another job") == std::string::npos);
  CHECK(report("all", {"/ranks/2/exposed_comm_ns", "/ranks/3/exposed_comm_ns", "/ranks/3/rank"}) ==
        "400000 160000 3");
}

TEST_CASE_FIXTURE(TraceUser, "a rank that recorded nothing is in no mean") {
  for (const int rank : {0, 1}) {
    write(fmt::format("j/{}.json", rank), with_steps(rank_trace(rank, 3), rank == 1));
  }
  const std::string cost = report("j", {"/findings/0/cost_ns"});
  write("j/2.json", rank_trace(2, 3).add("cpu_op", "aten::empty", 1, 1, 1000, 1));
  CHECK(report("j", {"/findings/0/cost_ns"}) == cost);
  CHECK(report("j", {"/ranks/1/recorded", "/ranks/2/recorded"}) == "true false");
}

TEST_CASE_FIXTURE(TraceUser, "--ranks shows fewer ranks, and still knows whom they wait for") {
  write_job("j/r");
  // The first finding is of the host, which is idle for most of each step.
  CHECK(report("j --ranks 0", {"/ranks/1", "/findings/1/kind", "/findings/1/ranks",
                               "/findings/1/cost_ns"}) == R"(absent "late_rank" [1] 240000)");
  CHECK(values("weft export j --ranks 1 -o o.json >&2; weft report o.json",
               {"/ranks/0/rank", "/ranks/1"}) == "1 absent");
}

TEST_CASE_FIXTURE(TraceUser, "a released store gets today's ranks and figures, in SQL too") {
  const std::string bytes =
      read_file(source_dir() / "tests/storage/sqlite/released/format-1-ranks.db");
  folder.write("weft.db", bytes);
  const std::string events = values("weft list", {"/runs/0/event_count", "/runs/3/event_count"});
  // tests/storage/sqlite/released/write_traces.py has the answers.
  for (const char* name : {"merged", "copies", "two-gpus", "front-end", "unknown-name"}) {
    CHECK_MESSAGE(report(name, {"/ranks/0/exposed_comm_ns", "/ranks/1/exposed_comm_ns",
                                "/late_ranks/0/rank", "/mean_step_ns"}) == "300000 120000 1 500000",
                  name);
  }
  CHECK(report("two-engines", {"/late_ranks/0/rank", "/late_ranks/1/rank"}) == "1 3");
  for (const char* name : {"nsight-stray", "nsight-order"}) {
    CHECK_MESSAGE(report(name, {"/late_ranks/0/rank", "/ranks/2"}) == "1 absent", name);
  }
  CHECK(report("copies", {"/late_ranks/0/wait_ns"}) == "180000");
  CHECK(read_file(folder / "weft.db") == bytes);
  const std::string query =
      "weft query 'SELECT rank, ranks.exposed_comm_ns, max(duration_ns) FROM runs JOIN ranks ON id "
      "= "
      "run_id JOIN steps USING (run_id, rank_index) WHERE name IN (\"merged\", \"unknown-name\") "
      "GROUP BY 1, 2'";
  CHECK(values(query, {"/rows"}) == "[[0,300000,500000],[1,120000,500000]]");
  CHECK(values("weft list", {"/runs/0/event_count", "/runs/3/event_count"}) == events);
  CHECK(report("merged", {"/ranks/1/exposed_comm_ns", "/ranks/2"}) == "120000 absent");
}

TEST_CASE_FIXTURE(TraceUser, "a stated rank keeps its number, whatever it runs on GPU 0") {
  write_job("j/r");
  WrittenTrace trace = with_steps(rank_trace(1), true);
  trace.device = 0;
  write("j/r1.json", trace.kernel("fill", 1150, 60));
  check_is_job("j");
  write("j/r1.json", trace.kernel("fill", 1650, 600));
  CHECK(report("j", {"/late_ranks/0/rank", "/ranks/2/rank", "/ranks/2/compute_ns"}) ==
        "1 null 660000");
}

TEST_CASE_FIXTURE(TraceUser, "an export of a part is a copy too") {
  write_job("j/r");
  for (const char* part : {"--steps 2-3", "--window 1ms:"}) {
    CHECK(run(fmt::format("weft export j {} -o o.json && mv o.json j", part)).exit_code == 0);
    check_is_job("j");
  }
}

}  // namespace weft::test
