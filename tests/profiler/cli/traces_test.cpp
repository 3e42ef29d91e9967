#include <doctest/doctest.h>
#include <simdjson.h>

#include <algorithm>

#include "storage/sqlite/database.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::test {
namespace {

constexpr const char* kJobTrace = R"({"distributedInfo":{"rank":0},"traceEvents":[
{"ph":"X","cat":"kernel","name":"gemm\u001b[2J\"","pid":0,"tid":7,"ts":100,"dur":10},
{"ph":"X","cat":"kernel","name":"ncclKernel","pid":0,"tid":8,"ts":106,"dur":10}]})";

std::string output_of(const TempDir& folder, const std::string& line) {
  const CommandResult result = run_shell(folder.path(), line);
  REQUIRE_MESSAGE(result.exit_code == 0, line, ": ", result.err);
  return result.out;
}

bool mentions(const std::string& text, const char* part) {
  return text.find(part) != std::string::npos;
}

// A sorted line for each rank with device work. It ends in the rank that the file states, which is
// null where weft says that it guessed.
std::vector<std::string> device_figures(simdjson::dom::array ranks, bool guessed = false) {
  std::vector<std::string> lines;
  for (const simdjson::dom::element rank : ranks) {
    if (rank["device_events"].get_int64().value() == 0) continue;
    std::string& line = lines.emplace_back();
    for (const char* key : {"device_events", "span_ns", "compute_ns", "comm_ns", "overlapped_ns",
                            "exposed_comm_ns"}) {
      line += simdjson::minify(rank[key].value()) + ' ';
    }
    line += guessed ? "null" : simdjson::minify(rank["rank"].value());
  }
  std::sort(lines.begin(), lines.end());
  return lines;
}

}  // namespace

TEST_CASE("real traces give the reference's figures, read directly and from the store") {
  const auto reference = shared_trace("expected.json");
  if (!reference) return;
  const TempDir folder;
  simdjson::dom::parser reference_parser;
  const simdjson::dom::object cases = reference_parser.parse(read_file(*reference));
  int compared = 0;
  for (const auto entry : cases) {
    const std::string name(entry.key);
    const std::vector<std::string> expected = device_figures(entry.value);
    if (expected.empty()) continue;
    CAPTURE(name);
    const std::string path = "'" + (reference->parent_path() / name).string() + "'";
    const std::string id = std::to_string(++compared);
    output_of(folder, "weft import " + path);
    for (const std::string& source : {path, id}) {
      simdjson::dom::parser parser;
      const std::string report = output_of(folder, "weft report --json --all " + source);
      const bool guessed = mentions(report, "rank_guessed");
      CHECK_MESSAGE(device_figures(parser.parse(report)["ranks"], guessed) == expected, source);
    }
  }
  CHECK(compared >= 17);
}

TEST_CASE("a trace is imported, listed, reported and exported") {
  const TempDir folder;
  folder.write("job/a.json", kJobTrace);
  CHECK(mentions(output_of(folder, "weft list"), "No runs"));
  CHECK(mentions(output_of(folder, "weft import job --name first"), "1 rank, 2 events"));
  const std::string text = output_of(folder, "weft report first");
  CHECK(mentions(text, "60.0% of communication is exposed"));
  CHECK(mentions(text, R"(gemm\x1b[2J")"));

  simdjson::dom::parser parser;
  const auto field = [&](const std::string& line, const char* pointer) {
    return simdjson::minify(parser.parse(output_of(folder, line)).at_pointer(pointer).value());
  };
  CHECK(field("weft list --json", "/runs/0/name") == R"("first")");
  CHECK(field("weft report 1 --json", "/ranks/0/exposed_comm_ns") == "6000");
  CHECK(field("weft report 1 --window 8us:11us --json", "/ranks/0/exposed_comm_ns") == "1000");
  CHECK(field("weft report 1 --window :5us --json", "/ranks/0/overlap_pct") == "null");
  CHECK(field("weft export first -o a.svg --json", "/output") == R"("a.svg")");
  CHECK(mentions(read_file(folder / "a.svg"), "</svg>"));

  CHECK(field("cp job/a.json B.JSON; weft report B.JSON --json", "/name") == R"("B")");
  CHECK(field("WEFT_DB=other.db weft import job --json", "/id") == "1");
  CHECK(field("WEFT_DB=other.db weft list --db weft.db --json", "/runs/0/name") == R"("first")");
  CHECK(field("weft report job --db other.db --json", "/warnings/0/code") ==
        R"("ambiguous_source")");
  CHECK(field("weft report ./job --db other.db --json", "/warnings") == "[]");
}

TEST_CASE("choosing ranks does not move a picture's time 0") {
  const TempDir folder;
  folder.write("job/early.json", kJobTrace);
  folder.write("job/late.json", R"({"distributedInfo":{"rank":1},"traceEvents":[
{"ph":"X","cat":"kernel","name":"gemm","pid":0,"tid":7,"ts":600,"dur":100}]})");
  for (const std::string window : {"", " --window 510us:590us"}) {
    output_of(folder, "weft export job --ranks 1 -o late.svg" + window);
    CHECK_MESSAGE(mentions(read_file(folder / "late.svg"), ">560 "), window);
  }
}

TEST_CASE("bad input gets one line and exit code 2, and changes no store") {
  const TempDir folder;
  folder.write("good.json", kJobTrace);
  folder.write("empty.json", "");
  folder.write("notes.txt", "not a trace\n");
  folder.write("other.json", R"({"name":"a package"})");
  store::Database(folder / "foreign.db", true).execute("CREATE TABLE songs (title)");
  output_of(folder, "weft import good.json");
  const auto stores = [&] {
    return read_file(folder / "weft.db") + read_file(folder / "foreign.db");
  };
  const std::string before = stores();

  for (const auto& bad : std::vector<std::pair<std::string, const char*>>{
           {"import absent", "absent"},
           {"import empty.json", "empty.json"},
           {"import notes.txt --db new.db", "notes.txt"},
           {"import other.json", "other.json"},
           {"import foreign.db", "foreign.db"},
           {"import good.json empty.json", "empty.json"},
           {"import good.json --db foreign.db", "another program's database"},
           {"import good.json --db absent/a.db", "absent/a.db"},
           {"import good.json --name 7", "cannot name a run"},
           {"list --db foreign.db --json", "another program's database"},
           {"report absent --json", "weft list"},
           {"report 1 --ranks 5", "no rank 5"},
           {"report 1 --window 3", "START:END"},
           {"report", "SOURCE"},
           {"export 1 -o a.doc", "a.doc"},
           {"reprot 1", "not a command"}}) {
    const CommandResult result = run_shell(folder.path(), "weft " + bad.first);
    INFO(bad.first, ": ", result.err);
    CHECK(result.exit_code == 2);
    CHECK(result.out.empty());
    CHECK(std::count(result.err.begin(), result.err.end(), '\n') == 1);
    CHECK(mentions(result.err, bad.second));
    const bool unchanged = stores() == before;
    CHECK(unchanged);
  }
  CHECK_FALSE(std::filesystem::exists(folder / "new.db"));
}

TEST_CASE("imports that race for a new store are all kept") {
  const TempDir folder;
  folder.write("a.json", kJobTrace);
  output_of(folder, "seq 6 | xargs -P 6 -I {} weft import a.json --name same");
  CHECK(store::Database(folder / "weft.db", false).integer("SELECT count(*) FROM runs") == 6);
}

TEST_CASE("the help of each verb that reads traces has examples") {
  const TempDir folder;
  for (const std::string verb : {"", "import", "list", "report", "export", "view"}) {
    CHECK_MESSAGE(mentions(output_of(folder, "weft " + verb + " --help"), "Examples:"), verb);
  }
}

}  // namespace weft::test
