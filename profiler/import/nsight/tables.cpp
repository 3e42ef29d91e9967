#include "profiler/import/nsight/tables.h"

#include <fmt/format.h>

#include <algorithm>

#include "profiler/import/input_error.h"

namespace weft::readers {
namespace {

[[noreturn]] void refuse_database(const char* problem) {
  throw BadFile(
      fmt::format("is an SQLite database that cannot be read: {}. Copy or export it again.",
                  model::printable(problem)));
}

}  // namespace

int NsightRows::index_of(std::string_view column) const {
  const auto found = columns_.find(column);
  return found == columns_.end() ? 0 : found->second;
}

std::optional<std::int64_t> NsightRows::integer(std::string_view column) const {
  const int index = index_of(column);
  return statement_->is_integer(index) ? std::optional(statement_->integer(index)) : std::nullopt;
}

std::optional<double> NsightRows::real(std::string_view column) const {
  const int index = index_of(column);
  return statement_->is_null(index) ? std::nullopt : std::optional(statement_->real(index));
}

std::string_view NsightRows::bytes(std::string_view column) const {
  return statement_->bytes(index_of(column));
}

NsightTables::NsightTables(const std::filesystem::path& file) : database_(file, refuse_database) {
  // Only stored tables: a view or a virtual table could compute without end.
  store::Statement tables(database_,
                          "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0");
  while (tables.next()) tables_.emplace(tables.bytes(0));
  for (NsightRows row = select("StringIds", {"id", "value"}); row.next();) {
    if (const auto id = row.integer("id")) strings_[*id] = model::valid_utf8(row.bytes("value"));
  }
}

NsightRows NsightTables::select(const char* table, const std::vector<const char*>& columns) {
  NsightRows rows;
  if (!has(table)) return rows;
  std::string list = "NULL";
  store::Statement present(database_, fmt::format("PRAGMA table_info({})", table).c_str());
  while (present.next()) {
    const auto column = std::ranges::find(columns, present.bytes(1));
    if (column == columns.end()) continue;
    rows.columns_.emplace(*column, static_cast<int>(rows.columns_.size()) + 1);
    list += fmt::format(", \"{}\"", *column);
  }
  rows.statement_.emplace(database_, fmt::format("SELECT {} FROM {}", list, table).c_str());
  return rows;
}

std::string_view NsightTables::string(const NsightRows& row, std::string_view column) const {
  const auto id = row.integer(column);
  const auto found = id ? strings_.find(*id) : strings_.end();
  return found == strings_.end() ? std::string_view() : found->second;
}

}  // namespace weft::readers
