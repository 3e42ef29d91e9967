#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "profiler/cli/common.h"
#include "profiler/cli/verbs.h"
#include "profiler/cli/warning_meanings.h"
#include "profiler/tables/report.h"

namespace weft::cli {
namespace {

struct ExplainOptions {
  std::string word;
  bool json = false;
};

struct ExplainedTable {
  tables::NamedTable named;
  std::vector<tables::Column> columns;  ///< Only their declarations: they have no cells.
};

struct Explanation {
  std::vector<ExplainedTable> tables;
  std::vector<std::string_view> warnings;

  bool empty() const { return tables.empty() && warnings.empty(); }
};

/// All that is called `word`, or everything if that is empty. With `mentions`, also all whose name
/// or description has it.
Explanation look_up_word(const std::string& word, bool mentions) {
  const auto matches = [&](std::string_view name, std::string_view description) {
    return name == word || (mentions && (name.find(word) != std::string_view::npos ||
                                         description.find(word) != std::string_view::npos));
  };
  const model::Run no_run;
  const analysis::Analysis analysis(no_run);
  analysis::Report report = make_report(analysis);
  report.collectives = analysis.collectives();

  Explanation found;
  for (const tables::NamedTable& named : tables::report_tables()) {
    const bool is_whole =
        word.empty() || matches(named.name, named.description) || word == named.sql_name;
    ExplainedTable table{named, {}};
    for (const tables::Column& column : named.make({analysis, report}).columns) {
      const bool is_named = matches(column.name, column.description) || word == column.title;
      const tables::Places places =
          named.sql_name.empty() ? column.places & ~tables::kSql : column.places;
      if ((is_named && places != 0) || (is_whole && (places & tables::kData) != 0)) {
        table.columns.push_back({column.name, column.unit, column.description, places});
      }
    }
    if (!table.columns.empty()) found.tables.push_back(std::move(table));
  }
  for (const std::string_view code : model::kWarningCodes) {
    if (word.empty() || matches(code, warning_meaning(code))) found.warnings.push_back(code);
  }
  return found;
}

void write_commands(model::JsonWriter& json, const std::vector<Verb>& verbs) {
  json.begin_array();
  for (const Verb& verb : verbs) {
    if (verb.hidden) continue;
    json.begin_object().field("name", verb.name).field("summary", verb.summary);
    json.key("options").begin_array();
    for (const Option& option : verb.options) {
      if (option.hidden) continue;
      json.begin_object().field("names", option.names).field("value", option.value_name);
      json.field("required", option.required).field("help", option.help).end_object();
    }
    json.end_array().end_object();
  }
  json.end_array();
}

void print_explanation_json(const Explanation& found, const std::vector<Verb>& verbs) {
  model::JsonWriter json;
  write_commands(json.begin_object().key("commands"), verbs);
  json.key("tables").begin_array();
  for (const auto& [named, columns] : found.tables) {
    json.begin_object().field("name", named.name).field("description", named.description);
    json.field("sql_name", tables::unless_empty(named.sql_name)).key("columns").begin_array();
    for (const tables::Column& column : columns) {
      json.begin_object().field("name", column.name).field("description", column.description);
      json.field("in_table", (column.places & tables::kListing) != 0);
      json.field("in_sql", (column.places & tables::kSql) != 0).end_object();
    }
    json.end_array().end_object();
  }
  json.end_array().key("warning_codes").begin_array();
  for (const std::string_view code : found.warnings) {
    json.begin_object().field("code", code);
    json.field("meaning", tables::unless_empty(warning_meaning(code))).end_object();
  }
  fmt::print("{}\n", json.end_array().end_object().text());
}

void print_explanation_text(const Explanation& found) {
  const char* gap = "";
  for (const auto& [named, columns] : found.tables) {
    fmt::print("{}Table {}: {}.{}\n", gap, named.name, named.description,
               named.sql_name.empty() ? "" : fmt::format(" In SQL: {}.", named.sql_name));
    std::size_t width = 0;
    for (const tables::Column& column : columns) width = std::max(width, column.name.size());
    for (const tables::Column& column : columns) {
      const bool is_sql_only = (column.places & tables::kData) == tables::kSql;
      fmt::print("  {:{}}  {}{}\n", column.name, width, column.description,
                 is_sql_only ? " (SQL only)" : "");
    }
    gap = "\n";
  }
  if (!found.warnings.empty()) fmt::print("{}", gap);
  for (const std::string_view code : found.warnings) {
    fmt::print("Warning {}: {}\n", code, warning_meaning(code));
  }
}

int run_explain(const ExplainOptions& options, const std::vector<Verb>& verbs) {
  Explanation found = look_up_word(options.word, false);
  if (found.empty()) found = look_up_word(options.word, true);
  if (found.empty()) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("\"{}\" is no table, column or warning code. `weft explain` lists all.",
                            options.word));
  }
  if (options.json) {
    print_explanation_json(found, options.word.empty() ? verbs : std::vector<Verb>());
  } else {
    print_explanation_text(found);
  }
  return kExitDone;
}

}  // namespace

std::vector<Verb> with_explain(std::vector<Verb> verbs) {
  const auto options = std::make_shared<ExplainOptions>();
  verbs.push_back(
      {.name = "explain",
       .summary = "Say what a report's table, a column or a warning code means",
       .details =
           R"(A column's name is also its key in JSON, and its name in CSV and SQL. A WORD that names nothing is
looked for in the descriptions.

JSON:
  tables[]         name, description, sql_name, columns[] (name, description, in_table, in_sql)
  warning_codes[]  code, meaning
  commands[]       name, summary, options[] (names, value, required, help); empty with a WORD

Examples:
  weft explain exposed_comm_ns
  weft explain findings
  weft explain rank_guessed)",
       .options = {{"WORD", &options->word, "", "Its name. Without one, all are listed"},
                   json_option(options->json)}});
  verbs.back().run = [options, verbs](const Context& /*context*/) {
    return run_explain(*options, verbs);
  };
  return verbs;
}

}  // namespace weft::cli
