#include "storage/sqlite/query.h"

#include <utility>

#include "profiler/cli/buffered_output.h"
#include "profiler/cli/common.h"
#include "profiler/cli/verbs.h"
#include "profiler/source/stored_figures.h"

namespace weft::cli {
namespace {

using QueryRow = std::span<const store::Value>;
using ColumnNames = std::vector<std::string>;

// Aligning needs every row in memory; CSV and JSON stream instead.
constexpr std::size_t kMaxTextRows = 100'000;
constexpr std::size_t kTextCellWidth = 120;
// A query that fails before this much is ready prints nothing.
constexpr std::size_t kQueryChunkBytes = 1 << 20;

struct QueryOptions {
  std::string sql;
  bool json = false;
  bool csv = false;
};

void print_query_text(const std::string& sql, const std::filesystem::path& file) {
  ColumnNames names;
  std::string alignments;
  std::vector<std::vector<std::string>> rows;
  const auto start = [&](const ColumnNames& columns) {
    names = columns;
    alignments.assign(names.size(), 'r');
  };
  const auto add_row = [&](QueryRow values) {
    if (rows.size() == kMaxTextRows) {
      throw Error(ErrorCode::kInvalidArgument,
                  fmt::format("the result has over {}. Add a LIMIT, or use --csv or --json.",
                              counted(kMaxTextRows, "row")));
    }
    std::vector<std::string>& row = rows.emplace_back();
    for (const store::Value& value : values) {
      if (std::holds_alternative<std::string>(value)) alignments[row.size()] = 'l';
      // SQL's own word, since a dash could be text.
      row.push_back(value == store::Value() ? "null"
                                            : shortened(tables::plain_text(value), kTextCellWidth));
    }
  };
  store::query(file, sql, {start, add_row});
  tables::TextGrid table(alignments, names);
  for (std::vector<std::string>& row : rows) table.add_row(std::move(row));
  fmt::print("{}", table.text());
}

void print_query_csv(const std::string& sql, const std::filesystem::path& file) {
  BufferedOutput output;
  std::string text;
  const auto add_row = [&](QueryRow values) {
    text += tables::csv_line(values);
    if (text.size() >= kQueryChunkBytes) output.write(std::exchange(text, {}));
  };
  const auto start = [&](const ColumnNames& names) {
    add_row(std::vector<store::Value>(names.begin(), names.end()));
  };
  store::query(file, sql, {start, add_row});
  output.finish();
  fmt::print("{}", text);
}

void print_query_json(const std::string& sql, const std::filesystem::path& file) {
  BufferedOutput output;
  model::JsonWriter json;
  const auto start = [&](const ColumnNames& names) {
    json.begin_object().key("columns").begin_array();
    for (const std::string& name : names) json.value(name);
    json.end_array().key("rows").begin_array();
  };
  const auto add_value = [&](const auto& value) { json.value(value); };
  const auto add_row = [&](QueryRow values) {
    json.begin_array();
    for (const store::Value& value : values) std::visit(add_value, value);
    json.end_array();
    if (json.text().size() >= kQueryChunkBytes) output.write(json.take());
  };
  store::query(file, sql, {start, add_row});
  output.finish();
  fmt::print("{}\n", json.end_array().end_object().text());
}

int run_query(const QueryOptions& options, const Context& context) {
  refuse_both(options.json && options.csv, "--json or --csv");
  const source::CurrentStore current(context.store);
  print_warnings(current.warnings());
  if (options.json) {
    print_query_json(options.sql, current.file());
  } else if (options.csv) {
    print_query_csv(options.sql, current.file());
  } else {
    print_query_text(options.sql, current.file());
  }
  return kExitDone;
}

}  // namespace

Verb query_verb() {
  const auto options = std::make_shared<QueryOptions>();
  return {
      .name = "query",
      .summary = "Run read-only SQL on the store",
      .details =
          R"help(Tables: runs, findings, predictions, critical_path, ranks, steps, causes, collectives,
kernel_totals, events, args, labels, tracks, warnings, run_attributes, rank_attributes.
docs/store.md describes them.

Writes, ATTACH, VACUUM INTO and pragmas that set something are refused. Text shows up to 100,000
rows and 120 characters of a cell; CSV and JSON take any number of rows. Blobs are in hexadecimal.
Runs that an earlier weft saved first get today's figures: once, or each time in a temporary copy if
the store is read-only.

JSON: columns[], and rows[] as arrays in that order.

Examples:
  weft query "PRAGMA table_xinfo(events)"
  weft query "SELECT run_id, rank, exposed_comm_ns FROM ranks" --csv
  weft query "SELECT name, duration_ns FROM events WHERE run_id = 1 ORDER BY 2 DESC LIMIT 5")help",
      .options = {{"SQL", &options->sql, "", "One SQLite statement", true},
                  csv_option(options->csv),
                  json_option(options->json)},
      .run = [options](const Context& context) { return run_query(*options, context); }};
}

}  // namespace weft::cli
