#include "storage/sqlite/derived.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <map>

#include "storage/sqlite/schema.h"

namespace weft::store {
namespace {

/// A table's columns, each with whether SQLite works it out from the others.
std::map<std::string, bool> stored_columns(Database& database, std::string_view table) {
  std::map<std::string, bool> is_generated;
  Statement rows(database, "SELECT name, hidden FROM pragma_table_xinfo(?)");
  for (rows.with(table); rows.next();) is_generated[rows.text(0)] = rows.integer(1) != 0;
  return is_generated;
}

/// Text is not copied.
int bind_value(sqlite3_stmt* statement, int index, const model::Value& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value))
    return sqlite3_bind_int64(statement, index, *whole);
  if (const auto* real = std::get_if<double>(&value))
    return sqlite3_bind_double(statement, index, *real);
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return sqlite3_bind_null(statement, index);
  return sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC,
                             SQLITE_UTF8);
}

}  // namespace

std::int64_t columns_hash(const DerivedTables& tables) {
  std::uint64_t hash = 0;
  for (const DerivedTable& table : tables) {
    for (const DerivedColumn& column : table.columns) {
      for (const char letter : fmt::format("{}.{} {},", table.name, column.name, column.type)) {
        hash = stir(hash, static_cast<unsigned char>(letter));
      }
    }
  }
  return static_cast<std::int64_t>(hash);
}

std::string missing_columns_sql(Database& database, const DerivedTables& tables) {
  std::string sql;
  for (const DerivedTable& table : tables) {
    const auto stored = stored_columns(database, table.name);
    if (stored.empty()) {
      sql += fmt::format(
          "CREATE TABLE {0} (run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE);"
          "CREATE INDEX {0}_by_run ON {0} (run_id);",
          table.name);
    }
    for (const DerivedColumn& column : table.columns) {
      if (stored.contains(column.name)) continue;
      sql += fmt::format(R"(ALTER TABLE {} ADD COLUMN "{}" {};)", table.name, column.name,
                         column.type);
    }
  }
  return sql;
}

void insert_rows(Database& database, std::int64_t run_id, const DerivedTable& table) {
  const auto is_generated = stored_columns(database, table.name);
  std::vector<DerivedColumn> columns;
  std::string names;
  std::string parameters;
  for (const DerivedColumn& column : table.columns) {
    if (is_generated.at(column.name)) continue;
    columns.push_back(column);
    names += fmt::format(R"(, "{}")", column.name);
    parameters += ", ?";
  }
  // Processes without a rank number share one rank, and so may share a collective: the first stays.
  const std::string sql =
      fmt::format("INSERT INTO {} (run_id{}) VALUES ({}{}) ON CONFLICT DO NOTHING", table.name,
                  names, run_id, parameters);
  Statement insert(database, sql.c_str());
  std::vector<model::Value> cells(columns.size());
  for (std::size_t row = 0; row < table.size; ++row) {
    insert.reset();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      cells[i] = columns[i].value(row);
      database.check(bind_value(insert.handle(), static_cast<int>(i) + 1, cells[i]));
    }
    insert.next();
  }
}

}  // namespace weft::store
