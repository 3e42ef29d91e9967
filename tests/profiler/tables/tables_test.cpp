#include <doctest/doctest.h>
#include <fmt/format.h>

#include <set>

#include "profiler/source/source.h"
#include "profiler/tables/formats.h"
#include "storage/sqlite/query.h"
#include "tests/profiler/tables/sample_results.h"
#include "tests/support/command.h"
#include "tests/support/files.h"

namespace weft::tables {
namespace {

using test::SampleResults;

bool has_part(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

std::string query_csv(const std::filesystem::path& file, const std::string& sql) {
  std::string text;
  store::query(
      file, sql,
      {[](const auto& /*names*/) {}, [&](std::span<const Value> row) { text += csv_line(row); }});
  return text;
}

std::string rows_csv(const Table& table) {
  const std::string text = as_csv(table);
  return text.substr(text.find('\n') + 1);
}

std::string output_of(const test::TempDir& folder, const std::string& line) {
  const test::CommandResult result = test::run_shell(folder.path(), line);
  CHECK_MESSAGE(!has_part(result.err, "old_figures"), result.err);
  REQUIRE_MESSAGE(result.exit_code == 0, line, ": ", result.err);
  return result.out;
}

}  // namespace

TEST_CASE_FIXTURE(SampleResults, "every column is described, and its values are of its type") {
  for (const NamedTable& named : report_tables()) {
    const Table table = named.make(results());
    REQUIRE_MESSAGE(table.size > 0, named.name);
    for (const Column& column : table.columns) {
      INFO(named.name, ".", column.name);
      CHECK(!column.description.empty());
      const bool is_time = column.unit == Unit::kNs || column.unit == Unit::kNsChange ||
                           column.unit == Unit::kMomentNs;
      CHECK(is_time == column.name.ends_with("_ns"));
      const Value like = column.is_text()           ? Value("")
                         : column.is_whole_number() ? Value(0)
                                                    : Value(0.0);
      for (std::size_t row = 0; row < table.size; ++row) {
        CHECK((column.value(row) == Value() || column.value(row).index() == like.index()));
      }
    }
    for (const Places place : {kTerminal, kPage, kViewer, kJson, kSql, kListing}) {
      std::set<std::string> names;
      for (const Column& column : table.in(place).columns)
        CHECK_MESSAGE(names.insert(column.name).second, column.name);
    }
  }
}

// html_test.cpp and tests/gui/tables_test.cpp do the same for the page and the viewer.
TEST_CASE_FIXTURE(SampleResults, "every column of every table appears in text, CSV and JSON") {
  const std::string report_json = report_as_json(results(), true);
  for (const NamedTable& named : report_tables()) {
    const Table table = named.make(results());
    const std::string text = as_text(table.in(kListing), true);
    const std::string csv = as_csv(table.in(kListing));
    const std::string json = table_as_json(results(), named);
    const std::string terminal = terminal_text(table, true);
    for (const Column& column : table.columns) {
      INFO(named.name, ".", column.name);
      const std::string quoted = '"' + column.name + '"';
      if ((column.places & kListing) != 0) {
        CHECK((has_part(text, column.title) && has_part(text, column.whole_text(0))));
        std::string cell;
        for (const char letter : plain_text(column.value(0)))
          cell.append(letter == '"' ? 2 : 1, letter);
        CHECK((has_part(csv, quoted) && has_part(csv, cell)));
        CHECK(has_part(json.substr(json.find("\"rows\":")), quoted + ':'));
      }
      if ((column.places & kTerminal) != 0 && column.value(0) != Value()) {
        CHECK((has_part(terminal, column.title) && has_part(terminal, column.whole_text(0))));
      }
      if ((column.places & kJson) != 0) CHECK(has_part(report_json, quoted + ':'));
    }
  }
}

TEST_CASE("every column of every stored table appears in SQL, with all its values") {
  const test::TempDir folder;
  model::Run run = test::job_run({});
  source::save(run, folder / "db");
  const analysis::Analysis analysis(run);
  const analysis::Report report = make_report(analysis);
  std::set<std::string_view> stored;
  for (const NamedTable& named : report_tables()) {
    if (named.sql_name.empty()) continue;
    stored.insert(named.sql_name);
    const Table table = named.make({analysis, report}).in(kSql);
    REQUIRE(table.size > 0);
    for (const Column& column : table.columns) {
      const std::string sql = fmt::format("SELECT {0}.\"{1}\" FROM {0} ORDER BY 1 NULLS LAST",
                                          named.sql_name, column.name);
      Table plain = table.only({column.name});
      plain.columns[0].spelling = {};
      CHECK_MESSAGE(query_csv(folder / "db", sql) ==
                        rows_csv(plain.with_rows(plain.order_by(plain.columns[0], false))),
                    sql);
    }
  }
  CHECK(stored == std::set<std::string_view>{"causes", "collectives", "critical_path", "findings",
                                             "kernel_totals", "predictions", "ranks", "steps"});
}

// In each step rank 0 waits 300 us for rank 1, and then both transfer for 200 us.
TEST_CASE("SQL tells the rank and the step of findings, causes and collectives") {
  const test::TempDir folder;
  model::Run run = test::job_run({.first_step = 5});
  source::save(run, folder / "db");
  const auto rows = [&](const char* sql) { return query_csv(folder / "db", sql); };
  CHECK(rows("SELECT rank, step, exposed_ns FROM causes WHERE cause = 'peer_wait'") ==
        "0,5,300000\n0,6,300000\n0,7,300000\n");
  CHECK(rows("SELECT rank, sum(exposed_ns) FROM causes WHERE step = 6 GROUP BY rank") ==
        "0,500000\n1,200000\n");
  CHECK(rows("SELECT rank, ranks, cost_ns, step BETWEEN 5 AND 7 FROM findings WHERE kind = "
             "'late_rank'") == "1,\"[1]\",450000,1\n");
  CHECK(rows("SELECT rank, step, wait_ns FROM collectives JOIN ranks USING (run_id, rank_index) "
             "WHERE collective_id = 2") == "0,7,300000\n1,7,0\n");
  CHECK(rows("SELECT DISTINCT before_ns FROM predictions") == "1000000\n");
}

TEST_CASE("exposed time outside all steps has a cause, with no step") {
  model::Run run = test::job_run({.steps = 1});
  test::add_sample(run, 2, "ncclKernel_Broadcast", "kernel", -900'000, -800'000);
  const analysis::Analysis analysis(run);
  const analysis::Report report = make_report(analysis);
  const Table outside = step_causes_table({analysis, report}).where("step", {});
  CHECK(rows_csv(outside.only({"rank", "exposed_ns"})) == "1,100000\n");
}

TEST_CASE(
    "stores of formats 1 and 2 gain the new tables when queried, also if they are read-only") {
  const std::string query =
      "weft query --csv 'SELECT name, rank, sum(exposed_ns) FROM causes JOIN runs ON id = run_id "
      "WHERE name = \"two-gpus\" GROUP BY 2' && weft query --csv 'SELECT rank FROM findings "
      "JOIN runs ON id = run_id WHERE name = \"two-gpus\" AND findings.kind = \"late_rank\"'";
  // tests/storage/sqlite/released/write_traces.py has the answers.
  const std::string answer =
      "\"name\",\"rank\",\"sum(exposed_ns)\"\n\"two-gpus\",0,300000\n\"two-gpus\",1,"
      "120000\n\"rank\"\n1\n";
  for (const char* name : {"format-1-ranks.db", "format-2.db"}) {
    const test::TempDir folder;
    const std::string bytes =
        test::read_file(test::source_dir() / "tests/storage/sqlite/released" / name);
    folder.write("weft.db", bytes);
    // Root may write to any file, unless it gives up that right.
    const std::string plain_user =
        "chmod a-w weft.db; as=; [ $(id -u) = 0 ] && as='setpriv --bounding-set -dac_override'; "
        "$as ";
    folder.write("ask.sh", query);
    CHECK_MESSAGE(output_of(folder, plain_user + "sh ask.sh") == answer, name);
    CHECK((test::read_file(folder / "weft.db") == bytes));

    CHECK_MESSAGE(output_of(folder, "chmod u+w weft.db; sh ask.sh") == answer, name);
    const std::string renewed = test::read_file(folder / "weft.db");
    CHECK((renewed != bytes));
    CHECK(output_of(folder, query) == answer);
    CHECK((test::read_file(folder / "weft.db") == renewed));
  }
}

TEST_CASE("weft report lists any table as text, CSV or JSON, and a wrong name lists the names") {
  const test::TempDir folder;
  model::Run run = test::job_run({.steps = 1});
  test::add_sample(run, 1, "=a,\"b\"\x1b", "kernel", 700'000, 701'000);
  source::save(run, folder / "weft.db");
  const std::string report = "weft report job --table ";
  CHECK(output_of(folder, report + "groups") ==
        "name  size  inferred  ranks\n0        2        no  [0,1]\n");
  CHECK(has_part(
      output_of(folder, report + "groups --json"),
      R"("table":"groups","rows":[{"name":"0","size":2,"inferred":false,"ranks":[0,1]}]})"));
  CHECK(output_of(folder, report + "kernel_totals --ranks 1 --csv | tail -1") ==
        "1,\"'=a,\"\"b\"\"\\x1b\",1,1000,,\"compute\"\n");
  for (const std::string wrong : {"--table rank", "--csv"}) {
    const test::CommandResult result = test::run_shell(folder.path(), "weft report job " + wrong);
    CHECK(result.exit_code == 2);
    CHECK(has_part(result.err, "ranks, steps, causes"));
  }
  CHECK(test::run_shell(folder.path(), report + "ranks --csv --json").exit_code == 2);
}

TEST_CASE("only the cells that are shown are got, and unknown is a dash") {
  std::size_t got = 0;
  Table table{1'000'000};
  row_numbers(table).add({"wait_ns", Unit::kNs, "Unknown in odd rows"}, [&](std::size_t row) {
    got = std::max(got, row + 1);
    return known_if(row % 2 == 0, 1500);
  });
  CHECK(as_text(table.first(2), true) == "   wait\n1.50 us\n      -\n");
  CHECK(got == 2);
}

}  // namespace weft::tables
