#include <doctest/doctest.h>
#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <random>

#include "profiler/export/export.h"
#include "profiler/import/import.h"
#include "tests/profiler/timeline/sample_run.h"
#include "tests/support/command.h"
#include "tests/support/files.h"
#include "weft/error.h"

namespace weft::writers {
namespace {

const std::string kHostile = "=1+1,\"}\\\n\x1b[2J</text>\xEF\xBF\xBF";

std::string shell_output(const test::TempDir& folder, const std::string& line) {
  const test::CommandResult result = test::run_shell(folder.path(), line);
  REQUIRE_MESSAGE(result.exit_code == 0, line, ": ", result.err);
  return result.out;
}

/// A report without what names the file that was read. A part that was cut out has a time 0 of its
/// own and lacks what surrounded it, so there the steps' places and the causes are left out too.
std::string report_of(const test::TempDir& folder, const std::string& source,
                      bool is_part = false) {
  simdjson::dom::parser parser;
  const simdjson::dom::element report =
      parser.parse(shell_output(folder, "weft report --json --all " + source));
  std::string text;
  for (const char* key : {"kind", "paced_link", "simulated"}) {
    text += simdjson::minify(report[key].value()) + '\n';
  }
  for (const simdjson::dom::element rank : report["ranks"]) {
    for (const auto field : simdjson::dom::object(rank)) {
      if (is_part && (field.key == "causes" || field.key == "steps")) continue;
      text += fmt::format("\"{}\":{},", field.key, simdjson::minify(field.value));
    }
  }
  for (const simdjson::dom::element warning : report["warnings"]) {
    text += simdjson::minify(warning["code"].value()) + simdjson::minify(warning["count"].value());
  }
  return text;
}

/// Counts the slices that straddle the end of another on their thread.
int count_overlaps(const std::string& json) {
  simdjson::dom::parser parser;
  std::map<std::int64_t, std::vector<std::array<std::int64_t, 2>>> threads;
  for (const simdjson::dom::element event : parser.parse(json)["traceEvents"]) {
    if (event["ph"].get_string().value() != "X") continue;
    const auto ns = [&](const char* key) { return std::llround(1000 * double(event[key])); };
    threads[event["tid"].get_int64()].push_back({ns("ts"), -ns("dur")});
  }
  REQUIRE_FALSE(threads.empty());
  int overlaps = 0;
  for (auto& [thread, slices] : threads) {
    std::sort(slices.begin(), slices.end());
    std::vector<std::int64_t> ends;
    for (const auto& [start, less_duration] : slices) {
      while (!ends.empty() && ends.back() <= start) ends.pop_back();
      if (!ends.empty() && ends.back() < start - less_duration) ++overlaps;
      ends.push_back(start - less_duration);
    }
  }
  return overlaps;
}

void check_round_trip(const test::TempDir& folder, const std::string& source,
                      bool is_part = false) {
  CAPTURE(source);
  shell_output(folder, "weft export -o out.json.gz " + source);
  CHECK(report_of(folder, "out.json.gz", is_part) == report_of(folder, source, is_part));
  CHECK(count_overlaps(shell_output(folder, "gzip -dc out.json.gz")) == 0);
}

/// 500 slices that overlap at random, a launch with its kernel, a counter, and awkward names.
model::Run tangled_run() {
  model::Run run = test::sample_run(2);
  model::Rank& rank = run.ranks.back();
  rank.tracks.push_back({kHostile, kHostile, kHostile, kHostile});
  run.attributes[model::attribute::kPacedLink] = kHostile;
  run.warn({"odd", 3, kHostile});
  std::mt19937 random(1);
  for (int i = 0; i < 500; ++i) {
    const auto start = static_cast<std::int64_t>(random() % 200);
    test::add_sample(run, 0, kHostile, kHostile, start, start + static_cast<int>(random() % 300));
  }
  rank.events.append({run.labels.intern("launch", "cuda_runtime"), 0, test::kSampleEpochNs, 5, 8});
  rank.events.append(
      {run.labels.intern(kHostile, "kernel"), 2, test::kSampleEpochNs + 9, 900'000, 8},
      R"({"grid":[1,2],"bytes":3})");
  rank.events.append(
      {run.labels.intern("memory", "", model::Phase::kCounter), 0, test::kSampleEpochNs},
      R"({"used":1.5})");
  return run;
}

}  // namespace

TEST_CASE("real traces keep their figures and ranks through Chrome JSON") {
  const auto reference = test::shared_trace("expected.json");
  if (!reference) return;
  const test::TempDir folder;
  simdjson::dom::parser parser;
  for (const auto entry : simdjson::dom::object(parser.parse(test::read_file(*reference)))) {
    check_round_trip(folder, "'" + (reference->parent_path() / entry.key).string() + "'");
  }
  const std::string job = "'" + (reference->parent_path() / "gloo4/kineto").string() + "'";
  check_round_trip(folder, job + " --ranks 2 --window 1ms:20ms", true);
}

TEST_CASE("weft's own runs keep their figures and label through Chrome JSON, and have steps") {
  const test::TempDir folder;
  shell_output(folder,
               "weft bench all_gather_matmul --ranks 2 --shape 128,128,128 -n 1 --link 500MB/s "
               "--name fused");
  check_round_trip(folder, "fused");
  CHECK(report_of(folder, "out.json.gz").find("500 MB/s") != std::string::npos);
  check_round_trip(folder, "fused --steps 1", true);
  CHECK(report_of(folder, "fused --steps 0-1") == report_of(folder, "fused"));
  CHECK(report_of(folder, "fused --steps 1") != report_of(folder, "fused"));
  CHECK(test::run_shell(folder.path(), "weft report fused --steps 2").exit_code == 2);
}

TEST_CASE("overlapping slices get lanes, and come back on their track with their names") {
  const test::TempDir folder;
  const model::Run run = tangled_run();
  const std::array paths = {folder / "run.json"};
  export_run(run, paths[0], {{test::kSampleEpochNs + 100, test::kSampleEpochNs + 250}});
  CHECK(count_overlaps(test::read_file(paths[0])) == 0);
  export_run(run, paths[0]);
  const std::string json = test::read_file(paths[0]);
  CHECK(count_overlaps(json) == 0);
  CHECK(
      json.find(
          R"("cat":"weft_exposed","name":"exposed communication","pid":1,"tid":2,"ts":601,"dur":400})") !=
      std::string::npos);

  const model::Run again = readers::read_run(paths, {});
  REQUIRE(again.ranks.size() == 2);
  const model::Rank& rank = again.ranks[1];
  CHECK(rank.tracks.size() == 3);
  CHECK(rank.events.size() == run.ranks[1].events.size() + 2);  // The ends of the launch's flow.
  CHECK(again.labels[rank.events.label[503]].name == kHostile);
  CHECK(rank.tracks[rank.events.track[503]].thread_name == kHostile);
  CHECK(rank.events.link[503] == 8);
  CHECK(again.attributes == run.attributes);
  REQUIRE(again.warnings.size() == 1);
  CHECK(again.warnings[0].count == 3);
}

TEST_CASE("a part without device work stays on the device basis, and spares its trace") {
  const test::TempDir folder;
  const std::string trace = R"([
    {"ph":"X","cat":"kernel","name":"gemm","pid":0,"tid":7,"ts":100,"dur":10},
    {"ph":"X","cat":"user_annotation","name":"ProfilerStep#2","pid":9,"tid":9,"ts":200,"dur":90},
    {"ph":"X","cat":"cpu_op","name":"aten::mm","pid":9,"tid":9,"ts":210,"dur":50}])";
  folder.write("trace.json", trace);
  shell_output(folder, "weft export trace.json --steps 2 -o step.json");
  shell_output(folder, "weft export trace.json --window 100us: -o window.json");
  for (const char* part : {"trace.json --steps 2", "step.json", "window.json"}) {
    CAPTURE(part);
    CHECK(report_of(folder, part).find(R"("basis":"device")") != std::string::npos);
  }
  CHECK(test::run_shell(folder.path(), "weft export trace.json -o ./trace.json").exit_code == 2);
  CHECK(test::read_file(folder / "trace.json") == trace);
}

TEST_CASE("a merged file whose description is damaged is refused, not read as one rank") {
  const test::TempDir folder;
  export_run(test::sample_run(2), folder / "run.json");
  std::string json = test::read_file(folder / "run.json");
  json.replace(json.find("threads"), 1, "T");
  const std::array paths = {folder.write("run.json", json)};
  CHECK_THROWS_WITH(readers::read_run(paths, {}), doctest::Contains("cannot be told apart"));
}

TEST_CASE("the protobuf decodes with Perfetto's definitions, to the slices of the JSON") {
  const test::TempDir folder;
  const std::string python =
      fmt::format("PYTHONPATH='{}':$PYTHONPATH python3 ", (test::build_dir() / "python").string());
  if (test::run_shell(folder.path(), python + "-c 'import perfetto, google.protobuf'").exit_code !=
      0) {
    return test::report_skip("Python lacks the package perfetto; scripts/setup --tests adds it");
  }
  const std::string check =
      fmt::format("{}'{}' run.pftrace run.json", python,
                  (test::source_dir() / "tests/profiler/export/check_pftrace.py").string());
  for (const char* name : {"run.pftrace", "run.json"}) export_run(tangled_run(), folder / name);
  CHECK(shell_output(folder, check) == "507 slices, 1 flows, 2 args, counters [1.5]\n");

  const auto real = test::shared_trace("b200-symm-mem");
  if (!real) return;
  for (const char* name : {"run.pftrace", "run.json"}) {
    shell_output(folder, fmt::format("weft export '{}' -o {}", real->string(), name));
  }
  CHECK(shell_output(folder, check).find(" 0 flows") == std::string::npos);
}

TEST_CASE("no CSV cell is a formula, and no name breaks its row") {
  model::Run run = test::sample_run();
  for (const char* name : {"=A1", "+1", "-1", "@x", "  =A1", "a,\"b\""}) {
    test::add_sample(run, 0, name, "", -5, 10);
  }
  test::add_sample(run, 0, "\t=A1\r\n=A2" + std::string(40'000, 'x'), "", 0, 1);
  const test::TempDir folder;
  export_run(run, folder / "run.csv");
  const std::string csv = test::read_file(folder / "run.csv");
  for (const std::string cell : {"'=A1", "'+1", "'-1", "'@x", "'  =A1", R"(a,""b"")"}) {
    CHECK(csv.find("\n0,\"1\",\"compute\",,\"" + cell + "\",none,,-5,15,,,\n") !=
          std::string::npos);
  }
  CHECK(std::count(csv.begin(), csv.end(), '\n') == 10);
  CHECK(csv.find_first_of("\t\r") == std::string::npos);
  CHECK(csv.size() < 33'000);
}

TEST_CASE("a PNG has the size and theme asked for, whatever the names") {
  const test::TempDir folder;
  model::Run run = tangled_run();
  run.name = kHostile + "\xEF\xB7\x90\xF4\x8F\xBF\xBF\xFF";
  export_run(run, folder / "light.png", {.width = 600});
  export_run(run, folder / "dark.png", {.width = 600, .theme = "dark"});
  const std::string png = test::read_file(folder / "light.png");
  CHECK(png.substr(12, 8) == std::string("IHDR\0\0\x04\xB0", 8));  // 1200 pixels across.
  CHECK((png != test::read_file(folder / "dark.png")));
  CHECK_THROWS_AS(export_run(run, folder / "x.png", {.width = 10}), Error);
  CHECK_THROWS_AS(export_run(run, folder / "x.png", {.theme = "pink"}), Error);
  run.warnings.assign(1000, {"odd", 1, "Each of these makes the picture a line taller"});
  CHECK_THROWS_WITH(export_run(run, folder / "x.png", {.scale = 4}), doctest::Contains("--ranks"));
  CHECK_FALSE(std::filesystem::exists(folder / "x.png"));
}

}  // namespace weft::writers
