#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <optional>
#include <set>
#include <vector>

#include "profiler/import/input_files.h"
#include "tests/profiler/import/trace_text.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

/// Event i is called `name` and starts at i microseconds.
std::string counting_trace(std::optional<int> rank, std::string_view name, int events = 1) {
  std::string text = R"({"traceEvents":[)";
  for (int i = 0; i < events; ++i) {
    text += fmt::format(R"({}{{"ph":"X","name":"{}","ts":{},"dur":1}})", i ? "," : "", name, i);
  }
  return text + (rank ? fmt::format(R"(],"distributedInfo":{{"rank":{}}}}})", *rank) : "]}");
}

/// "number:name of the first event" for each rank.
std::string rank_summary(const model::Run& run) {
  std::string text;
  for (const model::Rank& rank : run.ranks) {
    text += fmt::format("{}:{} ", rank.number ? std::to_string(*rank.number) : "none",
                        run.labels[rank.events.label.at(0)].name);
  }
  return text;
}

void check_refused(const std::filesystem::path& path, std::string_view reason) {
  const std::string message = refusal_of([&] { return read_path(path); });
  CAPTURE(message);
  CHECK(message.starts_with(path.string()));
  CHECK(holds_text(message, reason));
  CHECK_FALSE(holds_text(message, "\n"));
}

void check_compressor(const std::string& program) {
  if (!has_program(program)) return;
  constexpr int kEvents = 60'000;  // Three pieces.
  const TempDir dir;
  dir.write("t", counting_trace(0, "k", kEvents));
  const auto script = fmt::format(
      "{0} -c t > one && head -c 999 t | {0} > two && tail -c +1000 t | {0} >> two && "
      "head -c 9 one > stub && "
      "head -c $(($(wc -c < one) * 3 / 4)) one > cut && (head -c -4 one; printf abcd) > bad",
      program);
  REQUIRE(run_shell(dir.path(), script).exit_code == 0);
  std::vector<std::int64_t> starts_ns(kEvents);
  for (int i = 0; i < kEvents; ++i) starts_ns[i] = std::int64_t{i} * 1000;
  for (const char* name : {"t", "one", "two"}) {
    CHECK(read_path(dir / name).ranks.at(0).events.start_ns == starts_ns);
  }
  const model::Run cut = read_path(dir / "cut");
  CHECK(warning_counts(cut) == "cut_off x1, broken_stream x1");
  CHECK(holds_text(cut.warnings.at(1).message, "cut off at byte"));
  CHECK(cut.event_count() > kEvents / 4);
  starts_ns.resize(cut.event_count());
  CHECK(cut.ranks.at(0).events.start_ns == starts_ns);
  const model::Run bad = read_path(dir / "bad");
  CHECK(holds_text(bad.warnings.back().message, "damaged at byte"));
  CHECK(bad.event_count() > kEvents * 9 / 10);
  check_refused(dir / "stub", "cut off at byte 9");
}

}  // namespace

TEST_CASE("gzip is found by content, in one member or several") { check_compressor("gzip"); }

TEST_CASE("zstd is found by content, in one frame or several") { check_compressor("zstd"); }

TEST_CASE("a folder's ranks are stated, else guessed, else unknown, and sorted") {
  const TempDir dir;
  dir.write("job/a.json", counting_trace(std::nullopt, "a"));
  dir.write("job/b-rank7.json", counting_trace(10, "b"));
  dir.write("job/deep/c.rank-2.json", counting_trace(std::nullopt, "c"));
  dir.write("job/d.json", counting_trace(0, "d"));
  dir.write("job/e.json", counting_trace(10, "e"));
  dir.write("job/.hidden/f.json", counting_trace(5, "f"));
  dir.write("job/config.json", R"({"lr": 0.1})");
  dir.write("job/train.log", "[rank0] step 1");
  const model::Run run = readers::read_run(std::array{dir / "job/", dir / "job/d.json"});
  CHECK(run.name == "job");
  CHECK(run.kind == "kineto");
  CHECK(rank_summary(run) == "0:d 2:c 10:b 21:e none:a ");
  CHECK(warning_counts(run) == "skipped_file x2, rank_guessed x1, several_jobs x1");
  CHECK(run.ranks[0].attributes.at(model::attribute::kFile) == (dir / "job/d.json").string());
}

TEST_CASE("links to folders are followed once, never upwards, and broken ones do no harm") {
  const TempDir dir;
  dir.write("job/a.json", counting_trace(0, "a"));
  dir.write("node1/b.json", counting_trace(1, "b"));
  dir.write("other-job/c.json", counting_trace(2, "c"));
  std::filesystem::create_symlink("../node1", dir / "job/node1");
  std::filesystem::create_symlink(".", dir / "node1/again");
  std::filesystem::create_symlink("..", dir / "job/up");
  std::filesystem::create_symlink("loop", dir / "job/loop");
  std::filesystem::create_symlink("gone", dir / "job/broken");
  CHECK(rank_summary(read_path(dir / "job")) == "0:a 1:b ");
}

TEST_CASE("captures of one process join, in any order, and those of another stay apart") {
  const TempDir dir;
  const auto capture = [&](std::string_view name, int process, int start_us) {
    dir.write(
        name,
        fmt::format(
            R"({{"distributedInfo":{{"rank":1,"world_size":8}},"traceEvents":[)"
            R"({{"ph":"X","cat":"cpu_op","pid":{},"ts":{},"dur":5,"args":{{"correlation":1}}}}]}})",
            process, start_us));
  };
  capture("a", 7, 10);
  capture("b", 7, 30);
  capture("c", 7, 20);
  capture("d", 8, 40);
  const model::Run run = read_path(dir.path());
  CHECK(warning_counts(run) == "captures_joined x2, several_jobs x1, missing_ranks x14");
  const model::Events& events = run.ranks.at(0).events;
  CHECK(events.start_ns == std::vector<std::int64_t>{10'000, 30'000, 20'000});
  CHECK(std::set(events.link.begin(), events.link.end()).size() == 3);
  CHECK(run.ranks[0].tracks.size() == 1);
}

TEST_CASE("a cut-off rank takes the time base of the others") {
  const TempDir dir;
  dir.write("a",
            R"({"traceEvents":[{"ph":"i","ts":1}],"baseTimeNanoseconds":1700000000000000000})");
  dir.write("b", R"({"traceEvents":[{"ph":"i","ts":2},{"ph)");
  const model::Run run = read_path(dir.path());
  CHECK(warning_counts(run) == "cut_off x1, time_base_guessed x1");
  CHECK(run.ranks.at(1).events.start_ns.at(0) == 1'700'000'000'000'002'000);
}

TEST_CASE("a dash is standard input") {
  const TempDir dir;
  REQUIRE(std::freopen(dir.write("t", counting_trace(3, "k")).c_str(), "r", stdin) != nullptr);
  const model::Run run = read_path("-");
  CHECK(rank_summary(run) == "3:k ");
  CHECK(run.name == "stdin");
}

TEST_CASE("a decompression bomb is refused") {
  if (!has_program("zstd")) return;
  const TempDir dir;
  const char* script = R"(head -c 10000000 /dev/zero | tr '\0' ' ' | zstd > blank &&
      (echo '[{"ph":"i","ts":1},' | zstd; for i in $(seq 999); do echo blank; done | xargs cat) > t)";
  REQUIRE(run_shell(dir.path(), script).exit_code == 0);
  check_refused(dir / "t", "expand over 500 times");
}

TEST_CASE("names give ranks and runs") {
  CHECK(readers::rank_in_file_name("rank-34.Jul_15.pt.trace.json") == 34);
  CHECK(readers::rank_in_file_name("worker0_Rank_03.json") == 3);
  CHECK(readers::rank_in_file_name("worker5_step_12.json") == 5);
  CHECK(readers::rank_in_file_name("1712-TP-3.trace.json") == 3);
  CHECK_FALSE(readers::rank_in_file_name("frank3_tp8_ranks4.json"));
  CHECK_FALSE(readers::rank_in_file_name("rank99999999999.json"));
  CHECK(readers::run_name_of("a/step.5.pt.trace.json.gz") == "step.5");
}

TEST_CASE("what is not a trace is refused in one line that names it") {
  const TempDir dir;
  check_refused(dir.path(), "holds no traces");
  check_refused(dir / "missing.json", "no such file");
  check_refused(dir.write("empty", ""), "is empty");
  check_refused(dir.write("text", "hello"), "is not a trace");
  check_refused(dir.write("list", "[1, 2]"), "is not a trace");
  check_refused(dir.write("object", R"({"a": {"traceEvents": []}})"), "no traceEvents list");
  check_refused(dir.write("python", "{'a': 1}"), "no JSON at byte 1");
  check_refused(dir.write("et", R"({"schema": "1.0.1", "nodes": []})"), "execution trace");
  check_refused(dir.write("db", "SQLite format 3"), "SQLite");
  check_refused(dir.write("bz2", "BZh91AY&SY"), "unpacked first");
  check_refused(dir.write("idle", R"({"traceEvents": []})"), "holds no events");
  check_refused(dir.write("null", R"({"traceEvents": null})"), "not a list");
  check_refused(dir.write("far", R"([{"ph":"i","ts":9e15}])"), "microseconds");
}

TEST_CASE("progress rises to 1, and can cancel") {
  const TempDir dir;
  const std::array paths{dir.write("t", counting_trace(0, "k", 60'000))};
  std::vector<double> fractions;
  readers::read_run(paths, [&](std::string_view, double done) { fractions.push_back(done); });
  CHECK(std::is_sorted(fractions.begin(), fractions.end()));
  CHECK(fractions.at(0) < 0.5);
  CHECK(fractions.back() == 1);
  const auto cancel = [](std::string_view, double done) {
    if (done > 0.5) throw Error(ErrorCode::kAborted, "cancelled");
  };
  CHECK_THROWS_WITH(readers::read_run(paths, cancel), "cancelled");
}

}  // namespace weft::test
