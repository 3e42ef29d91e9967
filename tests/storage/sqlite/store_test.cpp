#include "storage/sqlite/store.h"

#include <doctest/doctest.h>

#include "storage/sqlite/blocks.h"
#include "storage/sqlite/database.h"
#include "tests/storage/sqlite/sample.h"
#include "tests/support/files.h"
#include "weft/error.h"

namespace weft::store {
namespace {

using test::read_file;
using test::TempDir;

}  // namespace

TEST_CASE("a run reads back as it was saved, on both sides of a block's end") {
  const TempDir folder;
  for (const std::size_t count : {std::size_t{0}, std::size_t{1}, kBlockEvents, kBlockEvents + 1}) {
    CAPTURE(count);
    const std::string id = std::to_string(save_to(folder / "db", sample_run(count)));
    const bool same = describe_stored(folder / "db", id.c_str()) == describe(sample_run(count));
    CHECK(same);
  }
}

TEST_CASE("a taken name gains a suffix, and runs are found by name or id") {
  const TempDir folder;
  CHECK(list_runs(folder / "db").empty());
  CHECK_FALSE(std::filesystem::exists(folder / "db"));
  save_to(folder / "db", sample_run(1));
  save_to(folder / "db", sample_run(2));
  const std::vector<RunInfo> runs = list_runs(folder / "db");
  REQUIRE(runs.size() == 2);
  CHECK(runs[1].name == "sample-2");
  CHECK(runs[1].event_count == 2);
  CHECK(runs[1].warnings.at(0).count == 3);
  CHECK(describe_stored(folder / "db", "sample") == describe(sample_run(1)));
  CHECK(describe_stored(folder / "db", "2") == describe(sample_run(2)));
  CHECK(describe_stored(folder / "db", "3") == "no such run");
  for (const char* name : {"", "12", "-x", "a\nb"}) CHECK_FALSE(is_run_name(name));
}

TEST_CASE("removing a run gives its space back, and its id is not used again") {
  const TempDir folder;
  save_to(folder / "small", sample_run(5));
  save_to(folder / "db", sample_run(20'000));
  save_to(folder / "db", sample_run(5));
  const auto bytes = [&](const char* name) { return std::filesystem::file_size(folder / name); };
  REQUIRE(bytes("db") > 4 * bytes("small"));
  remove_runs(folder / "db", std::vector<std::string>{"sample"});
  CHECK(bytes("db") == bytes("small"));
  CHECK(describe_stored(folder / "db", "2") == describe(sample_run(5)));
  remove_runs(folder / "db", std::vector<std::string>{"2"});
  CHECK(save_to(folder / "db", sample_run(5)) == 3);
}

TEST_CASE("plain SQL finds the store's marks and the figures") {
  const TempDir folder;
  save_to(folder / "db", sample_run(1));
  Database database(folder / "db", false);
  CHECK(database.integer("PRAGMA application_id") == 0x77656674);
  CHECK(database.integer("PRAGMA user_version") == 3);
  CHECK(database.integer("SELECT exposed_comm_ns FROM ranks WHERE rank = 3") == 15);
  CHECK(database.integer("SELECT overlap_pct FROM ranks WHERE rank IS NULL") == 25);
}

TEST_CASE("a save that is cancelled half way leaves the store as it was") {
  const TempDir folder;
  save_to(folder / "db", sample_run(10));
  const std::string before = read_file(folder / "db");
  const auto cancel = [](std::string_view, double done) {
    if (done > 0) throw Error(ErrorCode::kAborted, "cancelled");
  };
  CHECK_THROWS_WITH(save_to(folder / "db", sample_run(10), cancel), "cancelled");
  CHECK(list_runs(folder / "db").size() == 1);
  const bool unchanged = read_file(folder / "db") == before;
  CHECK(unchanged);
}

TEST_CASE("a foreign, newer or cut-off file is refused and left alone") {
  const TempDir folder;
  const auto file = folder / "db";
  const char* reason = "";
  SUBCASE("text") {
    folder.write("db", "some notes");
    reason = "is not a weft store";
  }
  SUBCASE("foreign") {
    Database(file, true).execute("CREATE TABLE runs (x)");
    reason = "another program's database";
  }
  SUBCASE("newer") {
    save_to(file, sample_run(1));
    Database(file, false).execute("PRAGMA user_version = 99");
    reason = "Update weft";
  }
  SUBCASE("cut off") {
    save_to(file, sample_run(1));
    std::filesystem::resize_file(file, std::filesystem::file_size(file) / 2);
    reason = "is damaged";
  }
  const std::string before = read_file(file);
  CHECK_THROWS_WITH(list_runs(file), doctest::Contains(reason));
  CHECK_THROWS_WITH(save_to(file, sample_run(1)), doctest::Contains(reason));
  const bool unchanged = read_file(file) == before;
  CHECK(unchanged);
}

TEST_CASE("changed or missing rows are found when a run is loaded") {
  const TempDir folder;
  save_to(folder / "db", sample_run(100));
  const std::string sound = read_file(folder / "db");
  for (const char* damage :
       {"DELETE FROM blocks WHERE field = 'link'", "DELETE FROM blocks WHERE field = 'args'",
        "UPDATE blocks SET data = substr(data, 1, length(data) - 1)",
        "UPDATE blocks SET event_count = 99", "UPDATE ranks SET event_count = 1e15",
        "DELETE FROM ranks WHERE rank IS NULL", "DELETE FROM tracks WHERE track_id = 1",
        "UPDATE labels SET category = 'cpu_op'", "UPDATE labels SET phase = 99",
        "DELETE FROM warnings", "DROP TABLE labels"}) {
    INFO(std::string(damage));
    const auto file = folder.write("copy", sound);
    Database(file, false).execute(damage);
    CHECK_THROWS_WITH(load_run(file, "sample"), doctest::Contains("is damaged"));
  }
}

}  // namespace weft::store
