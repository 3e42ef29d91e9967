#include <fmt/format.h>

#include <set>
#include <thread>

#include "core/hang/call_ring.h"
#include "tests/core/outcomes.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

namespace fs = std::filesystem;

/// Two ranks with `home` as their home disagree about a call.
std::vector<RankOutcome> disagree(const TempDir& home, const std::function<void()>& prepare = {}) {
  const std::string job = unique_job();
  return run_each(RankKind::kProcess, 2, [&](int rank) {
    setenv("HOME", home.path().c_str(), 1);
    unsetenv("XDG_CACHE_HOME");
    unsetenv("WEFT_HANG_DIR");
    if (prepare) prepare();
    Communicator comm(options_for(rank, 2, job));
    std::vector<float> data(1 + rank);
    all_reduce(comm, data, data);
  });
}

std::set<fs::path> all_in(const fs::path& folder) { return {fs::directory_iterator(folder), {}}; }

TEST_CASE("each failed job gets a private folder in the user's cache, which its errors name") {
  const TempDir home;
  const auto outcomes = disagree(home);
  const auto jobs = all_in(home / ".cache/weft/hangs");
  REQUIRE(jobs.size() == 1);
  const fs::path& job = *jobs.begin();
  const std::string command = "`weft hang " + job.string() + "`";
  expect_errors(outcomes, {0, 1}, ErrorCode::kMismatch, {command.c_str()});
  CHECK(all_in(job) == std::set{job / "weft_rank_0", job / "weft_rank_1"});
  CHECK(fs::status(job).permissions() == fs::perms::owner_all);
  disagree(home);
  CHECK(all_in(job.parent_path()).size() == 2);
}

TEST_CASE("only the latest jobs' dumps are kept, and nothing of the user's is removed") {
  const TempDir home;
  const fs::path hangs = home / ".cache/weft/hangs";
  const auto job = [&](int age) { return hangs / fmt::format("job-20200101-0000{:02}-ab", age); };
  for (int age = 1; age <= 25; ++age) {
    home.write((job(age) / "weft_rank_0").string(), "{}");
    if (age == 25) home.write((job(age) / "notes.txt").string(), "mine");
    fs::last_write_time(job(age), fs::file_time_type::clock::now() - std::chrono::hours(age));
  }
  const fs::path renamed = home.write(".cache/weft/hangs/keep/weft_rank_0", "{}");
  fs::last_write_time(renamed.parent_path(), fs::last_write_time(job(25)));
  disagree(home);
  for (int age = 1; age < 25; ++age) CHECK(fs::exists(job(age)) == (age < 20));
  CHECK(all_in(job(25)) == std::set{job(25) / "notes.txt"});
  CHECK(fs::exists(renamed));
}

TEST_CASE("a healthy job, and one with dumps turned off, write nothing") {
  const TempDir home;
  const auto off = disagree(home, [] { setenv("WEFT_HANG_DIR", "off", 1); });
  CHECK(off[0].code == ErrorCode::kMismatch);
  CHECK(off[0].message.find("weft hang") == std::string::npos);
  const auto healthy = run_each(RankKind::kProcess, 1, [&](int rank) {
    setenv("WEFT_HANG_DIR", home.path().c_str(), 1);
    Communicator comm(options_for(rank, 1, unique_job()));
    barrier(comm);
  });
  CHECK(failures(healthy) == "");
  CHECK(all_in(home.path()).empty());
}

TEST_CASE("a folder that cannot be written leaves the error as it was, and says why") {
  const TempDir home;
  const fs::path file = home.write("file", "mine");
  expect_errors(disagree(home, [&] { setenv("WEFT_HANG_DIR", file.c_str(), 1); }), {0, 1},
                ErrorCode::kMismatch, {"same calls", "Not a directory. Set WEFT_HANG_DIR"});
  CHECK(read_file(file) == "mine");
}

TEST_CASE("the ring gives its latest calls whole and in order, while more are added") {
  core::CallRing ring;
  constexpr std::uint64_t kAdded = 100 * core::CallRing::kCalls;
  const std::jthread writer([&ring] {
    for (std::uint64_t call = 1; call <= kAdded; ++call) ring.add({.sequence = call}, call, call);
  });
  std::vector<core::LoggedCall> calls;
  bool are_whole = true;
  while (calls.empty() || calls.back().order < kAdded) {
    calls = ring.read();
    for (std::size_t index = 0; index < calls.size(); ++index) {
      are_whole = are_whole && calls[index].call.sequence == calls[0].order + index &&
                  calls[index].turn == calls[index].order;
    }
  }
  CHECK(are_whole);
  CHECK(ring.read().size() == core::CallRing::kCalls - 1);
}

}  // namespace
}  // namespace weft::test
