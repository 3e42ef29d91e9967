#include "profiler/source/source.h"

#include <doctest/doctest.h>

#include <array>

#include "storage/sqlite/database.h"
#include "tests/support/files.h"

namespace weft::source {
namespace {

constexpr const char* kSourceTrace = R"({"distributedInfo":{"rank":0},"traceEvents":[
{"ph":"X","cat":"kernel","name":"gemm","pid":0,"tid":7,"ts":100,"dur":10},
{"ph":"X","cat":"kernel","name":"ncclKernel","pid":0,"tid":8,"ts":107,"dur":10}]})";

}  // namespace

TEST_CASE("a trace opens without being saved, even beside a store that cannot be used") {
  const test::TempDir folder;
  const std::string trace = folder.write("t.json", kSourceTrace);
  CHECK(open(trace, folder / "db").event_count() == 2);
  CHECK_FALSE(std::filesystem::exists(folder / "db"));
  CHECK(open(trace, folder.write("notes", "text")).event_count() == 2);
  CHECK_THROWS_WITH(open("absent", folder / "db"), doctest::Contains("no store at"));
}

TEST_CASE("an imported run outlives its files, and its figures are in the store's tables") {
  const test::TempDir folder;
  folder.write("2025/t.json", kSourceTrace);
  CHECK(import_traces(std::array{folder / "2025"}, "", folder / "db").name == "run-2025");
  std::filesystem::remove_all(folder / "2025");
  CHECK(open("run-2025", folder / "db").event_count() == 2);
  store::Database database(folder / "db", false);
  CHECK(database.integer("SELECT exposed_comm_ns FROM ranks") == 7000);
  CHECK(database.integer("SELECT exposed_ns FROM kernel_totals JOIN labels "
                         "USING (run_id, label_id) WHERE name = 'ncclKernel'") == 7000);
}

}  // namespace weft::source
