#include <doctest/doctest.h>

#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

// The step launches both kernels; 6 us of the second one are exposed.
constexpr const char* kStepTrace = R"({"distributedInfo":{"rank":0},"traceEvents":[
{"ph":"X","cat":"user_annotation","name":"ProfilerStep#7","pid":9,"tid":9,"ts":90,"dur":8},
{"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","pid":9,"tid":9,"ts":91,"dur":1,"args":{"correlation":1}},
{"ph":"X","cat":"cuda_runtime","name":"cudaLaunchKernel","pid":9,"tid":9,"ts":93,"dur":1,"args":{"correlation":2}},
{"ph":"X","cat":"kernel","name":"=gemm,\"a\"","pid":0,"tid":7,"ts":100,"dur":10,"args":{"correlation":1}},
{"ph":"X","cat":"kernel","name":"ncclKernel","pid":0,"tid":8,"ts":106,"dur":10,
 "args":{"correlation":2,"In msg nelems":1024}}]})";

struct StoreUser {
  StoreUser() {
    folder.write("a.json", kStepTrace);
    out("weft import a.json");
  }
  CommandResult run(const std::string& line) const { return run_shell(folder.path(), line); }
  std::string out(const std::string& line) const {
    const CommandResult result = run(line);
    REQUIRE_MESSAGE(result.exit_code == 0, line, ": ", result.err);
    return result.out;
  }

  TempDir folder;
};

}  // namespace

TEST_CASE_FIXTURE(StoreUser, "runs are renamed, annotated and removed") {
  out("weft rename a base && weft note base 'first try'");
  CHECK(out("weft note 1") == "first try\n");
  CHECK(doctest::String(out("weft list").c_str()) == doctest::Contains("first try"));
  CHECK(out("weft note base --clear >/dev/null && weft note base").empty());
  out("weft import a.json");
  for (const std::string line :
       {"rename a base", "rename a 12", "remove a absent", "note absent", "remove a --db new.db",
        "query 'DELETE FROM runs'", "query SELEC"}) {
    CHECK_MESSAGE(run("weft " + line).exit_code == 2, line);
  }
  CHECK_FALSE(std::filesystem::exists(folder / "new.db"));
  out("weft remove base 1");
  CHECK(out("weft query 'SELECT id, name FROM runs'") == "id  name\n 2  a\n");
}

TEST_CASE_FIXTURE(StoreUser, "importing the same trace again says so, under any name or packing") {
  CHECK(doctest::String(run("gzip <a.json >b.gz && weft import b.gz").err.c_str()) ==
        doctest::Contains("same events as a"));
  CHECK(doctest::String(out("weft import a.json --json").c_str()) ==
        doctest::Contains(R"("same_as":"a")"));
  CHECK(
      doctest::String(out("sed s/106/107/ a.json >c.json && weft import c.json --json").c_str()) ==
      doctest::Contains(R"("same_as":null)"));
}

TEST_CASE_FIXTURE(StoreUser, "a query prints JSON, and CSV without formulas") {
  const std::string query =
      "weft query 'SELECT name, -1 n, 0.5 x, NULL z FROM events WHERE event_id = 3'";
  CHECK(out(query + " --csv") == "\"name\",\"n\",\"x\",\"z\"\n\"'=gemm,\"\"a\"\"\",-1,0.5,\n");
  CHECK(out(query + " --json") ==
        R"({"columns":["name","n","x","z"],"rows":[["=gemm,\"a\"",-1,0.5,null]]})"
        "\n");
}

TEST_CASE_FIXTURE(StoreUser, "the manual's queries and others like them give the right rows") {
  const auto check_first_rows = [&](const std::string& sql, const std::string& rows) {
    folder.write("q.sql", sql);
    CHECK(doctest::String(out("weft query \"$(cat q.sql)\" --json").c_str()) ==
          doctest::Contains(("\"rows\":[" + rows).c_str()));
  };
  const std::string manual = read_file(source_dir() / "docs/store.md");
  const std::string fence = "```sql\n";
  std::size_t end = 0;
  for (const std::string rows : {R"(["a","unknown_cause",0.005,31.25])", "[1024,1,10]"}) {
    const std::size_t start = manual.find(fence, end);
    REQUIRE(start != std::string::npos);
    end = manual.find("```", start + fence.size());
    check_first_rows(manual.substr(start + fence.size(), end - start - fence.size()), rows);
  }
  CHECK(manual.find(fence, end) == std::string::npos);

  check_first_rows(R"sql(SELECT name, rank, exposed_comm_ns / 1e6 AS exposed_ms, overlap_pct
FROM ranks JOIN runs ON id = run_id;)sql",
                   R"(["a",0,0.006,40])");
  check_first_rows(R"sql(SELECT name, sum(calls) AS calls, sum(exposed_ns) / 1e6 AS exposed_ms
FROM kernel_totals JOIN labels USING (run_id, label_id)
WHERE run_id = 1 AND work = 'communication' GROUP BY name ORDER BY exposed_ms DESC;)sql",
                   R"(["ncclKernel",1,0.006])");
  check_first_rows(
      R"sql(SELECT step, max(duration_ns) / 1e6 AS step_ms, max(exposed_comm_ns) / 1e6 AS exposed_ms
FROM steps WHERE run_id = 1 GROUP BY step;)sql",
      R"([7,0.016,0.006])");
  check_first_rows(R"sql(SELECT rank, step, cause, exposed_ns / 1e6 AS exposed_ms
FROM causes WHERE run_id = 1 ORDER BY exposed_ns DESC;)sql",
                   R"([0,7,"unknown",0.006])");
  check_first_rows(R"sql(SELECT rank, kind, sum(time_ns) / 1e6 AS path_ms
FROM critical_path WHERE run_id = 1 GROUP BY rank, kind ORDER BY path_ms DESC;)sql",
                   R"([0,"communication",0.01],[0,"launch_latency",0.006])");
  check_first_rows(R"sql(SELECT rank, max(iif(category = 'kernel', name, NULL)) AS kernel,
       (max(start_ns) - min(start_ns)) / 1e3 AS queued_us
FROM events WHERE run_id = 1 AND category IN ('kernel', 'cuda_runtime') AND link NOT NULL
GROUP BY rank_index, link HAVING kernel NOT NULL AND count(*) = 2 ORDER BY queued_us DESC LIMIT 10;)sql",
                   R"([0,"ncclKernel",13])");
}

}  // namespace weft::test
