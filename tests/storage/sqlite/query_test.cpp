#include "storage/sqlite/query.h"

#include <doctest/doctest.h>

#include "storage/sqlite/blocks.h"
#include "storage/sqlite/database.h"
#include "tests/storage/sqlite/sample.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::store {
namespace {

using Row = std::vector<Value>;

std::vector<Row> rows_of(const std::filesystem::path& file, const std::string& sql) {
  std::vector<Row> rows;
  query(file, sql,
        {[](const auto& /*names*/) {},
         [&](std::span<const Value> row) { rows.emplace_back(row.begin(), row.end()); }});
  return rows;
}

std::int64_t count_of(const std::filesystem::path& file, const std::string& from) {
  return std::get<std::int64_t>(rows_of(file, "SELECT count(*) FROM " + from).at(0).at(0));
}

}  // namespace

TEST_CASE("the events table holds what was saved, across blocks") {
  const test::TempDir folder;
  const model::Run run = sample_run(kBlockEvents + 2);
  save_to(folder / "db", sample_run(kBlockEvents + 2));
  const auto rows =
      rows_of(folder / "db",
              "SELECT event_id, name, thread_id, start_ns, duration_ns, link, args FROM events");
  const model::Events& events = run.ranks[0].events;
  REQUIRE(rows.size() == events.size());
  model::ArgsReader args(events.args);
  std::size_t wrong = 0;
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    const Row expected = {i,
                          run.labels[events.label[i]].name,
                          run.ranks[0].tracks[events.track[i]].thread_id,
                          events.start_ns[i],
                          events.duration_ns[i],
                          i % 3 == 0 ? Value() : events.link[i],
                          i % 5 == 0 ? Value() : std::string(args.at(i))};
    wrong += rows[i] == expected ? 0 : 1;
  }
  CHECK(wrong == 0);
  CHECK(
      count_of(
          folder / "db",
          "events JOIN args USING (run_id, rank, event_id) WHERE key = 'i' AND value = event_id") ==
      52'430);
}

TEST_CASE("a run or rank that a query rules out is not read") {
  const test::TempDir folder;
  const auto file = folder / "db";
  save_to(file, sample_run(10));
  model::Run other = sample_run(20);
  other.ranks[0].number = 4;
  save_to(file, std::move(other));
  CHECK(count_of(file, "events WHERE run_id = 1 OR rank = 3 OR event_id = 15") == 11);
  CHECK(count_of(file, "args WHERE run_id = 2 OR event_id = 1") == 17);
  CHECK(count_of(file, "events a JOIN events b USING (event_id)") == 50);
  Database(file, false).execute("UPDATE blocks SET data = x'00' WHERE run_id = 2");
  CHECK_THROWS_WITH(count_of(file, "events"), doctest::Contains("is damaged (run 2"));
  for (const std::string where :
       {"run_id = 1", "rank = 3", "rank IN (3, 9)", "run_id = '1'", "rank = 3.0"}) {
    CHECK(count_of(file, "events WHERE " + where) == 10);
    CHECK(count_of(file, "args WHERE " + where) == 8);
  }
  for (const std::string where : {"run_id = NULL", "rank = 3.5", "rank = 'x'", "event_id = -1"}) {
    CHECK(count_of(file, "events WHERE " + where) == 0);
  }
}

TEST_CASE("a query cannot write, to the store or beside it") {
  const test::TempDir folder;
  save_to(folder / "db", sample_run(1));
  const std::string before = test::read_file(folder / "db");
  const std::string other = "'" + (folder / "other").string() + "'";
  for (const std::string& sql : std::vector<std::string>{
           "DELETE FROM runs", "DROP TABLE runs", "CREATE TEMP TABLE t (x)", "VACUUM",
           "WITH t AS (SELECT 1) UPDATE runs SET name = 'x'", "VACUUM INTO " + other,
           "ATTACH " + other + " AS o", "PRAGMA query_only = OFF", "PRAGMA journal_mode = WAL",
           "PRAGMA user_version = 5", "COMMIT"}) {
    INFO(sql);
    CHECK_THROWS_WITH(rows_of(folder / "db", sql), doctest::Contains("may only read"));
  }
  for (const char* sql : {"", "-- nothing", "SELECT 1; DELETE FROM runs"}) {
    CHECK_THROWS_WITH(rows_of(folder / "db", sql), doctest::Contains("exactly one"));
  }
  CHECK_THROWS_WITH(rows_of(folder / "db", "SELECT x FROM runs"),
                    doctest::Contains("no such column"));
  CHECK(rows_of(folder / "db", "PRAGMA table_xinfo(args); -- fine").size() == 6);
  CHECK((test::read_file(folder / "db") == before));
  CHECK_FALSE(std::filesystem::exists(folder / "other"));
}

TEST_CASE("a derived table or column is added when it is declared, and earlier runs are then old") {
  const test::TempDir folder;
  const auto file = folder / "db";
  model::Run run = sample_run(1);
  save_to(file, sample_run(1));
  DerivedTables tables = sample_tables(run);
  CHECK(runs_with_old_figures(file, tables).empty());
  CHECK_FALSE(lacks_columns(file, tables));

  tables[0].columns.push_back({"order", "REAL", [](std::size_t) { return 0.5; }});
  tables.push_back(sample_table("extra", 3, {{"words", "'; --"}, {"unknown", {}}}));
  CHECK(lacks_columns(file, tables));
  save_run(file, run, [&] { return tables; });
  CHECK(runs_with_old_figures(file, tables) == std::vector<std::int64_t>{1});
  CHECK(count_of(file, "ranks WHERE \"order\" = 0.5") == 2);

  for (int again = 0; again < 2; ++again) replace_run(file, 1, run, tables);
  CHECK(runs_with_old_figures(file, tables).empty());
  CHECK(count_of(file, "extra WHERE words = '''; --' AND unknown IS NULL") == 6);
  remove_runs(file, std::vector<std::string>{"1"});
  CHECK(count_of(file, "extra") == 3);
  CHECK_THROWS_WITH(save_run(file, run, [] { return DerivedTables(); }),
                    doctest::Contains("for each rank"));
}

TEST_CASE("the extension gives the sqlite3 shell and Python the same tables") {
  const test::TempDir folder;
  save_to(folder / "db", sample_run(10));
  const std::string library = test::build_dir() / "lib/libweft_sqlite.so";
  const std::string sql = "SELECT sum(value) FROM events JOIN args USING (run_id, rank, event_id)";
  const auto run = [&](const std::string& line) { return test::run_shell(folder.path(), line); };
  if (run("ldd " + library + " | grep -q 'lib[at]san'").exit_code == 0) {
    return test::report_skip("a sanitized extension does not load into other programs");
  }
  if (test::has_program("sqlite3")) {
    const std::string load = " '.load " + library + "' '" + sql + "'";
    CHECK(run("sqlite3 db" + load).out == "40\n");
    CHECK(run("sqlite3 :memory:" + load).err.find("not a weft store") != std::string::npos);
  }
  folder.write("sum.py",
               "import sqlite3, sys\ndb = sqlite3.connect('db')\ndb.enable_load_extension(True)\n"
               "db.load_extension(sys.argv[1])\nprint(db.execute(sys.argv[2]).fetchone()[0])\n");
  const std::string arguments = " sum.py " + library + " '" + sql + "'";
  for (const std::string python : {"/usr/bin/python3", "python3"}) {
    if (run(python + " -c 'import sqlite3; sqlite3.Connection.load_extension'").exit_code != 0)
      continue;
    CHECK(run(python + arguments).out == "40\n");
    return;
  }
  test::report_skip("no Python here can load SQLite extensions");
}

}  // namespace weft::store
