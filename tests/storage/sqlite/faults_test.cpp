#include <doctest/doctest.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include "storage/sqlite/schema.h"
#include "tests/storage/sqlite/sample.h"
#include "tests/support/files.h"
#include "weft/error.h"

namespace weft::store {
namespace {

namespace fs = std::filesystem;
using Change = std::function<void(const fs::path&)>;

enum Outcome : int { kFinished, kReportedFailure, kWrongError, kKilled };

Outcome in_child(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    try {
      work();
    } catch (const Error& error) {
      _exit(error.code() == ErrorCode::kSystem ? kReportedFailure : kWrongError);
    }
    _exit(kFinished);
  }
  int status = -1;
  waitpid(child, &status, 0);
  if (WIFEXITED(status)) return static_cast<Outcome>(WEXITSTATUS(status));
  return WTERMSIG(status) == SIGKILL ? kKilled : kWrongError;
}

int calls_until_fault = 0;
bool fault_kills = false;

bool is_disk_full() {
  if (--calls_until_fault >= 0) return false;
  if (fault_kills) raise(SIGKILL);
  errno = ENOSPC;
  return true;
}

/// After `calls` of SQLite's changes to any file, the process dies or every write fails.
void plant_fault(int calls, bool kills) {
  calls_until_fault = calls;
  fault_kills = kills;
  const auto replace = [](const char* name, auto* function) {
    sqlite3_vfs* system = sqlite3_vfs_find(nullptr);
    system->xSetSystemCall(system, name, reinterpret_cast<sqlite3_syscall_ptr>(function));
  };
  for (const char* name : {"pwrite", "pwrite64"}) {
    replace(
        name, +[](int file, const void* data, size_t bytes, off_t offset) {
          return is_disk_full() ? -1 : pwrite(file, data, bytes, offset);
        });
  }
  replace(
      "write", +[](int file, const void* data, size_t bytes) {
        return is_disk_full() ? -1 : write(file, data, bytes);
      });
  if (!kills) return;
  replace(
      "ftruncate",
      +[](int file, off_t bytes) { return is_disk_full() ? -1 : ftruncate(file, bytes); });
  replace(
      "unlink", +[](const char* path) { return is_disk_full() ? -1 : unlink(path); });
}

std::string contents(const fs::path& file) {
  std::string text;
  for (const RunInfo& run : list_runs(file)) {
    text += run.name + describe_stored(file, run.name.c_str());
  }
  check_can_save(file, "next");  // SQLite's integrity check.
  return text;
}

/// Makes the change under fault 0, 1, 2 and so on, each time on a fresh copy, until it finishes.
void try_every_fault(const fs::path& original, const Change& change, Outcome expected,
                     const std::function<void(int)>& plant) {
  const test::TempDir folder;
  const auto fresh_copy = [&] {
    fs::remove(folder / "db-journal");
    return folder.write("db", fs::exists(original) ? test::read_file(original) : "");
  };
  const std::string before = contents(fresh_copy());
  change(folder / "db");
  const std::string after = contents(folder / "db");
  REQUIRE((before != after));
  for (int point = 0;; ++point) {
    CAPTURE(point);
    const fs::path file = fresh_copy();
    const Outcome outcome = in_child([&] {
      plant(point);
      change(file);
    });
    const std::string found = contents(file);
    if (outcome == kFinished) {
      CHECK((found == after));
      CHECK(point > 10);
      return;
    }
    REQUIRE(outcome == expected);
    // The file shrinks after the commit, so a kill may come too late to undo a change.
    REQUIRE((found == before || (outcome == kKilled && found == after)));
    if (point % 8 != 0 || found == after) continue;
    change(file);
    REQUIRE((contents(file) == after));
  }
}

void save_another(const fs::path& file) { save_to(file, sample_run(600)); }
void remove_first(const fs::path& file) { remove_runs(file, std::vector<std::string>{"1"}); }

}  // namespace

TEST_CASE("SIGKILL or a full disk at any write leaves whole runs only") {
  const test::TempDir folder;
  save_to(folder / "db", sample_run(500));
  save_to(folder / "db", sample_run(400));
  for (const bool kills : {true, false}) {
    CAPTURE(kills);
    const Outcome expected = kills ? kKilled : kReportedFailure;
    const auto plant = [kills](int point) { plant_fault(point, kills); };
    try_every_fault(folder / "absent", save_another, expected, plant);
    try_every_fault(folder / "db", save_another, expected, plant);
    try_every_fault(folder / "db", remove_first, expected, plant);
  }
}

TEST_CASE("a file size limit, even within a page, fails a save and spares the earlier run") {
  const test::TempDir folder;
  save_to(folder / "db", sample_run(500));
  try_every_fault(folder / "db", save_another, kReportedFailure, [](int point) {
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit limit{static_cast<rlim_t>(point) * 3001, RLIM_INFINITY};
    setrlimit(RLIMIT_FSIZE, &limit);
  });
}

TEST_CASE("a reader is not kept waiting by a large save, and sees none of it") {
  const test::TempDir folder;
  save_to(folder / "db", sample_run(10));
  std::string seen;
  save_to(folder / "db", sample_run(200'000), [&](std::string_view, double done) {
    if (done == 0) return;
    CHECK(list_runs(folder / "db").size() == 1);
    seen = describe_stored(folder / "db", "1");
  });
  CHECK(seen == describe(sample_run(10)));
  CHECK(list_runs(folder / "db").size() == 2);
}

TEST_CASE("a read-only store, or one in a read-only folder, opens and refuses changes") {
  for (const auto& modes : {std::pair{0444, 0555}, {0444, 0777}, {0666, 0555}}) {
    const test::TempDir folder;
    save_to(folder / "db", sample_run(10));
    fs::permissions(folder / "db", static_cast<fs::perms>(modes.first));
    fs::permissions(folder.path(), static_cast<fs::perms>(modes.second));
    const bool is_root = geteuid() == 0;  // To whom nothing is read-only.
    if (is_root && seteuid(65534) != 0) return test::report_skip("root cannot become a user");
    CHECK(describe_stored(folder / "db", "1") == describe(sample_run(10)));
    CHECK_THROWS_WITH(save_another(folder / "db"), doctest::Contains("read-only"));
    CHECK_THROWS_WITH(remove_first(folder / "db"), doctest::Contains("read-only"));
    if (is_root) REQUIRE(seteuid(0) == 0);
    fs::permissions(folder.path(), fs::perms::owner_all);
  }
}

TEST_CASE("a store with a ruined page is not written to") {
  const test::TempDir folder;
  save_to(folder / "db", sample_run(10));
  std::string bytes = test::read_file(folder / "db");
  bytes.replace(bytes.size() - 4096, 4096, 4096, 'x');
  const fs::path file = folder.write("db", bytes);
  CHECK_THROWS_WITH(save_another(file), doctest::Contains("is damaged"));
  CHECK_THROWS_WITH(remove_first(file), doctest::Contains("is damaged"));
  CHECK_THROWS_WITH(set_note(file, "1", "x"), doctest::Contains("is damaged"));
  CHECK((test::read_file(file) == bytes));
}

TEST_CASE("a migration applies only the missing steps, all or none") {
  const test::TempDir folder;
  save_to(folder / "db", sample_run(10));
  Database database(folder / "db", false);
  const char* add_column = "ALTER TABLE runs ADD COLUMN stars DEFAULT 5";
  CHECK_THROWS(migrate(database, std::array{"applied", "applied", "applied", add_column, "wrong"}));
  CHECK(describe_stored(folder / "db", "1") == describe(sample_run(10)));
  migrate(database, std::array{"applied", "applied", "applied", add_column});
  CHECK(database.integer("SELECT stars FROM runs") == 5);
  CHECK(database.integer("PRAGMA user_version") == 4);
  CHECK_THROWS_WITH(remove_first(folder / "db"), doctest::Contains("Update weft"));
}

}  // namespace weft::store
