#include "profiler/import/nsight_database.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include "profiler/import/input_error.h"
#include "storage/model/text.h"

namespace weft::readers {
namespace {

[[noreturn]] void throw_unreadable_database(sqlite3* handle) {
  throw BadFile(
      fmt::format("is an SQLite database that cannot be read: {}. Copy or export it again.",
                  model::printable(sqlite3_errmsg(handle))));
}

}  // namespace

bool NsightRows::next() {
  if (!statement_) return false;
  const int status = sqlite3_step(statement_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) {
    throw_unreadable_database(sqlite3_db_handle(statement_.get()));
  }
  return status == SQLITE_ROW;
}

/// -1 where the value is null.
int NsightRows::index_of(std::string_view column) const {
  const auto found = columns_.find(column);
  if (found == columns_.end()) return -1;
  return sqlite3_column_type(statement_.get(), found->second) == SQLITE_NULL ? -1 : found->second;
}

std::optional<std::int64_t> NsightRows::integer(std::string_view column) const {
  const int index = index_of(column);
  if (index < 0 || sqlite3_column_type(statement_.get(), index) != SQLITE_INTEGER) return {};
  return sqlite3_column_int64(statement_.get(), index);
}

std::optional<double> NsightRows::real(std::string_view column) const {
  const int index = index_of(column);
  if (index < 0) return {};
  return sqlite3_column_double(statement_.get(), index);
}

std::string_view NsightRows::bytes(std::string_view column) const {
  const int index = index_of(column);
  if (index < 0) return {};
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), index));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), index))};
}

NsightDatabase::NsightDatabase(const std::filesystem::path& file)
    : handle_(nullptr, sqlite3_close_v2) {
  sqlite3* handle = nullptr;
  // An absolute path is never taken for a URI.
  const int status = sqlite3_open_v2(std::filesystem::absolute(file).c_str(), &handle,
                                     SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_.reset(handle);
  if (status != SQLITE_OK) throw_unreadable_database(handle);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);

  // Only stored tables: a view or a virtual table could compute without end.
  NsightRows tables =
      prepare("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0");
  tables.columns_["name"] = 0;
  while (tables.next()) tables_.emplace(tables.bytes("name"));
  for (NsightRows row = select("StringIds", {"id", "value"}); row.next();) {
    if (const auto id = row.integer("id")) strings_[*id] = model::valid_utf8(row.bytes("value"));
  }
}

NsightRows NsightDatabase::prepare(const std::string& sql) const {
  sqlite3_stmt* statement = nullptr;
  if (sqlite3_prepare_v2(handle_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) {
    throw_unreadable_database(handle_.get());
  }
  NsightRows rows;
  rows.statement_.reset(statement, sqlite3_finalize);
  return rows;
}

NsightRows NsightDatabase::select(const char* table,
                                  std::initializer_list<const char*> columns) const {
  if (!has_table(table)) return {};
  std::set<std::string, std::less<>> present;
  NsightRows info = prepare(fmt::format("PRAGMA table_info({})", table));
  info.columns_["name"] = 1;
  while (info.next()) present.emplace(info.bytes("name"));

  std::unordered_map<std::string_view, int> indices;
  std::string list = "NULL";
  for (const char* column : columns) {
    if (!present.contains(column)) continue;
    indices.emplace(column, static_cast<int>(indices.size()) + 1);
    list += fmt::format(", \"{}\"", column);
  }
  NsightRows rows = prepare(fmt::format("SELECT {} FROM {}", list, table));
  rows.columns_ = std::move(indices);
  return rows;
}

std::string_view NsightDatabase::string(const NsightRows& row, std::string_view column) const {
  const auto id = row.integer(column);
  const auto found = id ? strings_.find(*id) : strings_.end();
  return found == strings_.end() ? std::string_view() : found->second;
}

}  // namespace weft::readers
