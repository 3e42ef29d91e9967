#include <doctest/doctest.h>
#include <fmt/format.h>
#include <sqlite3.h>

#include "tests/profiler/import/trace_text.h"
#include "tests/support/command.h"
#include "tests/support/files.h"
#include "weft/error.h"
#include "weft/nvtx_payload.h"

namespace weft::test {
namespace {

// Process 1 uses GPU 1; process 2 uses GPUs 0 and 2. Correlation id 5 is in both.
constexpr const char* kNsightJob = R"(
CREATE TABLE StringIds(id, value);
INSERT INTO StringIds VALUES (1, 'gemm'), (2, 'ncclKernel'), (3, 'cudaLaunchKernel_v7000');
CREATE TABLE TARGET_INFO_SESSION_START_TIME(utcEpochNs);
INSERT INTO TARGET_INFO_SESSION_START_TIME VALUES (1000);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL(start, "end", deviceId, streamId, correlationId, globalPid,
  demangledName);
INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (10, 20, 1, 7, 5, 1 << 24, 1),
  (30, 45, 0, 7, 4, 2 << 24, 2), (50, 51, 2, 7, 5, 2 << 24, 1);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY(start, "end", deviceId, globalPid, copyKind, srcKind, dstKind);
INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY VALUES (21, 23, 1, 1 << 24, 10, 2, 2);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME(start, "end", globalTid, correlationId, nameId);
INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (1, 2, 1 << 24, 5, 3), (3, 4, 2 << 24, 5, 3);
CREATE TABLE NVTX_EVENTS(start, "end", eventType, globalTid, text);
INSERT INTO NVTX_EVENTS VALUES (5, NULL, 59, 1 << 24, 'aten::mm, seq = 3, op_id = 17');
CREATE TABLE META_DATA_CAPTURE(name, value);
INSERT INTO META_DATA_CAPTURE VALUES ('PROCESS_0:ENVIRONMENT_VARIABLE', 'TOKEN=private');
)";

std::filesystem::path write_database(const std::filesystem::path& file, const std::string& sql) {
  sqlite3* handle = nullptr;
  sqlite3_open(file.c_str(), &handle);
  const std::string script = "PRAGMA synchronous = OFF;" + sql;
  const int status = sqlite3_exec(handle, script.c_str(), nullptr, nullptr, nullptr);
  sqlite3_close(handle);
  REQUIRE_MESSAGE(status == SQLITE_OK, sql);
  return file;
}

model::Run read_export(const std::filesystem::path& path) { return readers::read_run({&path, 1}); }

model::Run read_script(const std::string& sql) {
  const TempDir dir;
  return read_export(write_database(dir / "job.sqlite", sql));
}

std::string outline(const model::Run& run) {
  std::string text;
  for (const model::Rank& rank : run.ranks) {
    text += fmt::format("[{}]", rank.number.value_or(-1));
    for (std::size_t i = 0; i < rank.events.size(); ++i) {
      const model::Label& label = run.labels[rank.events.label[i]];
      text += fmt::format(" {}/{} {}+{};", label.category, label.name, rank.events.start_ns[i],
                          rank.events.duration_ns[i]);
    }
  }
  return text;
}

std::string numbering(const model::Run& run, const std::string& attribute) {
  std::string text;
  for (const model::Rank& rank : run.ranks) {
    const auto value = std::filesystem::path(rank.attributes.at(attribute)).filename();
    text += fmt::format("{}={} ", rank.number.value_or(-1), value.string());
  }
  return text;
}

std::string weft_blob(int rank) {
  nvtx::Payload payload;
  payload.rank = rank;
  payload.ranks = 2;
  const std::array<std::uint64_t, 4> header = {1, nvtx::kSchemaId, sizeof(payload), 32};
  std::string hex;
  for (const auto part : {std::span<const std::byte>(std::as_bytes(std::span(header))),
                          std::as_bytes(std::span(&payload, 1))}) {
    for (const std::byte byte : part) hex += fmt::format("{:02x}", std::to_integer<int>(byte));
  }
  return "x'" + hex + "'";
}

}  // namespace

TEST_CASE("an Nsight export has a rank for each GPU of each process, and Kineto's spelling") {
  const model::Run run = read_script(kNsightJob);
  CHECK(outline(run) ==
        "[0] kernel/ncclKernel 1030+15;"
        "[1] kernel/gemm 1010+10; gpu_memcpy/Memcpy PtoP (Device -> Device) 1021+2;"
        " cuda_runtime/cudaLaunchKernel 1001+1; cpu_op/aten::mm 1005+46;"
        "[2] kernel/gemm 1050+1; cuda_runtime/cudaLaunchKernel 1003+1;");
  model::ArgsReader args(run.ranks[1].events.args);
  CHECK(args.at(0) == R"({"device":1,"stream":7,"correlation":5})");
  CHECK(args.at(3) == R"({"Sequence number":3,"Record function id":17})");
  CHECK(run.attributes.empty());
  CHECK(run.ranks[1].attributes.size() == 3);  // File, device and process; no environment.
}

TEST_CASE("any table or column of an Nsight export may be missing") {
  const std::string job = kNsightJob;
  for (const auto& [table, left] :
       std::map<std::string, std::size_t>{{"StringIds", 7},
                                          {"TARGET_INFO_SESSION_START_TIME", 7},
                                          {"CUPTI_ACTIVITY_KIND_KERNEL", 4},
                                          {"CUPTI_ACTIVITY_KIND_MEMCPY", 6},
                                          {"CUPTI_ACTIVITY_KIND_RUNTIME", 5},
                                          {"NVTX_EVENTS", 6}}) {
    const std::string drop_table = " DROP TABLE " + table;
    CAPTURE(drop_table);
    CHECK(read_script(job + drop_table).event_count() == left);
  }
  const std::string drop = job + "ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL DROP COLUMN ";
  for (const char* column :
       {"deviceId", "streamId", "correlationId", "globalPid", "demangledName"}) {
    CHECK_MESSAGE(read_script(drop + column).event_count() == 7, column);
  }
  const model::Run timeless = read_script(drop + "start");
  CHECK(timeless.warnings.at(0).code == "impossible_time");
  CHECK(timeless.warnings.at(0).count == 3);
}

TEST_CASE("a GPU that a process only touches is no rank") {
  const std::string script =
      std::string(kNsightJob) +
      "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET end = start + 1000000 WHERE deviceId != 2;";
  const model::Run run = read_script(script);
  CHECK(numbering(run, "device") == "0=0 1=1 ");
  CHECK(run.event_count() == read_script(kNsightJob).event_count());
}

TEST_CASE("Nsight ranks go by what the file states, then by its name, then by order") {
  const std::string one_gpu_each =
      std::string(kNsightJob) + "DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE deviceId = 2;";
  const std::string mpi = R"(CREATE TABLE MPI_RANKS(globalTid, rank);
    INSERT INTO MPI_RANKS VALUES (1 << 24, 8), (2 << 24, 9);)";
  CHECK(numbering(read_script(one_gpu_each + mpi), "process") == "8=1 9=2 ");
  CHECK(numbering(read_script(kNsightJob + mpi), "device") == "0=0 1=1 2=2 ");

  const TempDir dir;
  write_database(dir / "node10",
                 one_gpu_each + "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET end = end + 1");
  write_database(dir / "node2", one_gpu_each);
  write_database(dir / "rank1",
                 one_gpu_each + "DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE deviceId = 0");
  write_database(dir / "unrelated", "CREATE TABLE t(x)");
  CHECK(numbering(read_export(dir.path()), "file") == "0=node2 1=rank1 2=node2 3=node10 4=node10 ");
}

TEST_CASE("weft's ranges in an Nsight export keep their categories, payloads and ranks") {
  const model::Run run = read_script(fmt::format(
      R"(CREATE TABLE NVTX_EVENTS(start, "end", eventType, globalTid, text, domainId, category,
           binaryData);
         INSERT INTO NVTX_EVENTS VALUES (0, NULL, 75, 1 << 24, 'weft', 1, NULL, NULL),
           (0, NULL, 75, 2 << 24, 'weft', 2, NULL, NULL), (1, 4, 59, 1 << 24, 'a', 1, 2, {}),
           (2, 4, 59, 2 << 24, 'b', 2, 3, {}), (3, 4, 59, 2 << 24, 'c', 1, 2, x'01'))",
      weft_blob(1), weft_blob(0)));
  CHECK(outline(run) == "[0] weft_compute/b 2+2; user_annotation/c 3+1;[1] weft_comm/a 1+3;");
  CHECK(model::ArgsReader(run.ranks[1].events.args).at(0) == R"({"rank":1,"ranks":2})");
  CHECK(run.warnings.at(0).code == "unknown_payload");
}

TEST_CASE("a compressed export is read, and other or damaged databases are refused") {
  const TempDir dir;
  const std::string whole = read_file(write_database(dir / "job", kNsightJob));
  REQUIRE(run_shell(dir.path(), "gzip -k job").exit_code == 0);
  CHECK(outline(read_export(dir / "job.gz")) == outline(read_export(dir / "job")));
  CHECK_THROWS_WITH_AS(read_export(dir.write("cut", whole.substr(0, whole.size() / 2))),
                       doctest::Contains("export it again"), Error);
  CHECK_THROWS_WITH_AS(read_script("CREATE TABLE t(x)"), doctest::Contains("no export of"), Error);
  CHECK_THROWS_WITH_AS(read_script("CREATE TABLE StringIds(id)"), doctest::Contains("--trace=cuda"),
                       Error);
  CHECK_THROWS_WITH_AS(read_script("PRAGMA application_id = 0x77656674"),
                       doctest::Contains("weft store"), Error);
}

TEST_CASE("exports of nodes have their own epochs, and need no device 0") {
  const TempDir dir;
  const std::string job =
      std::string(kNsightJob) + "DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE deviceId = 0;";
  write_database(dir / "node1", job);
  write_database(dir / "node2",
                 job + "UPDATE TARGET_INFO_SESSION_START_TIME SET utcEpochNs = 9000");
  const model::Run run = read_export(dir.path());
  CHECK(numbering(run, "device") == "0=1 1=2 2=1 3=2 ");
  CHECK(run.ranks.at(2).events.start_ns.at(0) == 9010);
}

TEST_CASE("an export's fills, graphs and waits are read, and its views are not") {
  const model::Run run = read_script(R"(
    CREATE TABLE CUPTI_ACTIVITY_KIND_MEMSET(start, "end", memKind);
    INSERT INTO CUPTI_ACTIVITY_KIND_MEMSET VALUES (1, 2, 1), (2, 3, NULL), (3, 4, -7);
    CREATE TABLE CUPTI_ACTIVITY_KIND_GRAPH_TRACE(start, "end");
    INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE VALUES (5, 8);
    CREATE TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION(start, "end", syncType);
    INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION VALUES (6, 9, 3);
    CREATE TABLE StringIds(id, value);
    CREATE VIEW CUPTI_ACTIVITY_KIND_KERNEL AS SELECT 1 AS start, 2 AS "end")");
  CHECK(outline(run) ==
        "[0] gpu_memset/Memset (Pinned) 1+1; gpu_memset/Memset (Unknown) 2+1;"
        " gpu_memset/Memset (Unknown) 3+1; kernel/CUDA graph 5+3; cuda_sync/Stream Sync 6+3;");
}

TEST_CASE("a report is exported by the nsys on PATH, be it old, failing or missing") {
  const TempDir dir;
  const std::string job = write_database(dir / "job.db", kNsightJob);
  const auto report = dir.write("job.nsys-rep", "NVIDIA Tegra Profiler Report");
  const auto read_with = [&](const std::string& script) {
    if (!script.empty()) {
      std::filesystem::permissions(dir.write("nsys", "#!/bin/sh\n" + script),
                                   std::filesystem::perms::owner_all);
    }
    const std::string path = std::getenv("PATH");
    setenv("PATH", dir.path().c_str(), 1);
    std::string result;
    try {
      result = outline(read_export(report));
    } catch (const Error& error) {
      result = error.what();
    }
    setenv("PATH", path.c_str(), 1);
    return result;
  };
  CHECK(holds_text(read_with(""), "nsys is not on PATH"));
  CHECK(holds_text(read_with("echo; echo too new >&2; echo more; exit 1"),
                   "`nsys export` failed: \"too new\""));
  // The stand-in gets: export --type=sqlite --quiet=true --output FILE [--include-blobs=true]
  // REPORT
  const std::string copy = " && /bin/cp '" + job + "' \"$5\"";
  CHECK(read_with("[ $6 = --include-blobs=true ]" + copy) == outline(read_export(job)));
  CHECK(read_with("[ $# = 6 ]" + copy) == outline(read_export(job)));
}

TEST_CASE("a JAX trace has a rank for each device, and only one row of each is work") {
  const TempDir dir;
  const model::Run run = read_export(dir.write("host.trace.json", R"json({"traceEvents":[
{"ph":"X","pid":1,"tid":1,"ts":1,"dur":1,"name":"psum.7","args":{"hlo_category":"all-reduce"}},
{"ph":"X","pid":1,"tid":2,"ts":1,"dur":2,"name":"jit_step"},
{"ph":"X","pid":2,"tid":1,"ts":1,"dur":3,"name":"fusion"},
{"ph":"X","pid":2,"tid":2,"ts":1,"dur":3,"name":"ncclKernel"},
{"ph":"X","pid":2,"tid":2,"ts":4,"dur":1,"name":"MemcpyH2D"},
{"ph":"M","pid":1,"name":"process_name","args":{"name":"/device:TPU:10"}},
{"ph":"M","pid":2,"name":"process_name","args":{"name":"/device:GPU:2"}},
{"ph":"M","pid":1,"tid":1,"name":"thread_name","args":{"name":"XLA Ops"}},
{"ph":"M","pid":1,"tid":2,"name":"thread_name","args":{"name":"XLA Modules"}},
{"ph":"M","pid":2,"tid":1,"name":"thread_name","args":{"name":"XLA Ops"}},
{"ph":"M","pid":2,"tid":2,"name":"thread_name","args":{"name":"Stream #7(Compute)"}},{}]})json"));
  CHECK(outline(run) ==
        "[0] /fusion 1000+3000; kernel/ncclKernel 1000+3000; gpu_memcpy/MemcpyH2D 4000+1000;"
        "[1] xla:all-reduce/psum.7 1000+1000; /jit_step 1000+2000;");
  CHECK(run.kind == "jax");
  CHECK(run.warnings.empty());
}

TEST_CASE("a JAX trace with no row of device work says so") {
  const TempDir dir;
  const model::Run run = read_export(dir.write("host.trace.json", R"({"traceEvents":[
{"ph":"M","pid":1,"name":"process_name","args":{"name":"/device:TPU:0"}},
{"ph":"X","pid":1,"tid":1,"ts":1,"dur":1,"name":"psum.7"}]})"));
  CHECK(run.warnings.at(0).code == "no_device_rows");
}

}  // namespace weft::test
