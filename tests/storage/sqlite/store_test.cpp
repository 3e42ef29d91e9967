#include "storage/sqlite/store.h"

#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <random>

#include "storage/sqlite/blocks.h"
#include "storage/sqlite/database.h"
#include "tests/support/files.h"
#include "weft/error.h"

namespace weft::store {
namespace {

using test::read_file;
using test::TempDir;

constexpr const char* kAwkwardText = "'); DROP TABLE runs; -- \"é\"\n";

// Rank 3 with `count` events, then an empty rank without a number.
model::Run sample_run(std::size_t count) {
  model::Run run{"sample", "test", {{kAwkwardText, "1"}}, {{"code", 3, kAwkwardText}}};
  run.labels.intern(kAwkwardText, "kernel");
  run.labels.intern("", "", model::Phase::kCounter);
  run.ranks.resize(2);
  model::Rank& rank = run.ranks[0];
  rank.number = 3;
  rank.attributes = {{"host", "a"}};
  rank.tracks = {{"0", "7", "gpu", kAwkwardText, -1, 2}, {}};
  std::mt19937_64 random(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto bits = static_cast<std::int64_t>(random());
    rank.events.append(
        {static_cast<model::LabelId>(i % 2), static_cast<model::TrackId>(i / 3 % 2), bits / 2,
         static_cast<std::int64_t>(random() >> (2 + i % 62)), i % 3 == 0 ? model::kNoLink : bits},
        i % 5 == 0 ? "" : R"({"i":)" + std::to_string(i) + "}");
  }
  return run;
}

std::int64_t save_to(const std::filesystem::path& file, model::Run run,
                     const model::Progress& progress = {}) {
  const std::vector<RankSummary> summaries(run.ranks.size(), {"device", 5, 100, 40, 20, 5});
  return save_run(file, run, summaries, progress);
}

std::string describe(const model::Run& run) {
  std::string text = run.kind;
  const auto add = [&](std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts) text.append("|").append(part);
  };
  using std::to_string;
  for (const auto& pair : run.attributes) add({pair.first, pair.second});
  for (const auto& each : run.warnings) add({each.code, to_string(each.count), each.message});
  for (const auto& each : run.labels) {
    add({each.name, each.category, to_string(static_cast<int>(each.phase))});
  }
  for (const model::Rank& rank : run.ranks) {
    add({rank.number ? to_string(*rank.number) : "none"});
    for (const auto& pair : rank.attributes) add({pair.first, pair.second});
    for (const auto& each : rank.tracks) {
      add({each.process_id, each.thread_id, each.process_name, each.thread_name,
           to_string(each.process_order), to_string(each.thread_order)});
    }
    const model::Events& events = rank.events;
    model::ArgsReader args(events.args);
    for (std::size_t i = 0; i < events.size(); ++i) {
      add({to_string(events.label[i]), to_string(events.track[i]), to_string(events.start_ns[i]),
           to_string(events.duration_ns[i]), to_string(events.link[i]), args.at(i)});
    }
  }
  return text;
}

std::string describe_stored(const std::filesystem::path& file, const char* name) {
  const std::optional<model::Run> run = load_run(file, name);
  return run ? describe(*run) : "no such run";
}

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

TEST_CASE("plain SQL finds the store's marks and the figures") {
  const TempDir folder;
  save_to(folder / "db", sample_run(1));
  Database database(folder / "db", false);
  CHECK(database.integer("PRAGMA application_id") == 0x77656674);
  CHECK(database.integer("PRAGMA user_version") == 1);
  CHECK(database.integer("SELECT exposed_comm_ns FROM ranks WHERE rank = 3") == 15);
  CHECK(database.integer("SELECT overlap_pct FROM ranks WHERE rank IS NULL") == 25);
}

TEST_CASE("a save that is cancelled or killed half way leaves the store as it was") {
  const TempDir folder;
  save_to(folder / "db", sample_run(10));
  const std::string before = read_file(folder / "db");
  SUBCASE("cancelled") {
    const auto cancel = [](std::string_view, double done) {
      if (done > 0) throw Error(ErrorCode::kAborted, "cancelled");
    };
    CHECK_THROWS_WITH(save_to(folder / "db", sample_run(10), cancel), "cancelled");
  }
  SUBCASE("killed") {
    const pid_t child = fork();
    if (child == 0) {
      // More than SQLite's cache holds, so that pages reach the file before the commit.
      save_to(folder / "db", sample_run(3 * kBlockEvents), [](std::string_view, double done) {
        if (done > 0) _exit(0);
      });
      _exit(1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    REQUIRE(status == 0);
    REQUIRE(std::filesystem::file_size(folder / "db") > before.size());
  }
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
