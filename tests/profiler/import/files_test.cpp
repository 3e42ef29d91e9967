#include <fmt/core.h>

#include <algorithm>
#include <optional>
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
      "head -c 5000 one > cut && (head -c -4 one; printf abcd) > bad",
      program);
  REQUIRE(run_shell(dir.path(), script).exit_code == 0);
  std::vector<std::int64_t> starts_ns(kEvents);
  for (int i = 0; i < kEvents; ++i) starts_ns[i] = std::int64_t{i} * 1000;
  for (const char* name : {"t", "one", "two"}) {
    CHECK(read_path(dir / name).ranks.at(0).events.start_ns == starts_ns);
  }
  check_refused(dir / "cut", "cut off at byte 5000");
  check_refused(dir / "bad", "damaged at byte");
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
  CHECK(rank_summary(run) == "0:d 2:c 10:b none:a none:e ");
  CHECK(warning_counts(run) == "skipped_file x2, duplicate_rank x1, rank_guessed x1");
  CHECK(run.ranks[0].attributes.at(model::attribute::kFile) == (dir / "job/d.json").string());
}

TEST_CASE("a damaged trace in a folder is an error, not a missing rank") {
  const TempDir dir;
  dir.write("a.json", counting_trace(0, "a"));
  dir.write("b.json", counting_trace(1, "b\"c\""));
  check_refused(dir.path(), "b.json: is damaged at byte 16");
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
  check_refused(dir.write("python", "{'a': 1}"), "is not a trace: at byte 1");
  check_refused(dir.write("et", R"({"schema": "1.0.1", "nodes": []})"), "execution trace");
  check_refused(dir.write("db", "SQLite format 3"), "SQLite");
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
