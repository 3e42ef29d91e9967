#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "storage/sqlite/database.h"

namespace weft::readers {

/// The rows of one table, by column name. A missing table has none, and a missing column is null.
class NsightRows {
 public:
  bool next() { return statement_ && statement_->next(); }

  std::optional<std::int64_t> integer(std::string_view column) const;
  std::optional<double> real(std::string_view column) const;
  /// Text or a blob, valid until next().
  std::string_view bytes(std::string_view column) const;

 private:
  friend class NsightTables;

  /// The statement's column 0 is always null.
  int index_of(std::string_view column) const;

  std::unordered_map<std::string_view, int> columns_;
  std::optional<store::Statement> statement_;
};

/// An export of any schema. All that reads it throws BadFile.
class NsightTables {
 public:
  explicit NsightTables(const std::filesystem::path& file);

  bool has(const char* table) const { return tables_.contains(table); }
  /// The names are string literals.
  NsightRows select(const char* table, const std::vector<const char*>& columns);
  /// The text that a column of string ids points to; empty if there is none.
  std::string_view string(const NsightRows& row, std::string_view column) const;

 private:
  store::Database database_;
  std::set<std::string> tables_;
  std::unordered_map<std::int64_t, std::string> strings_;
};

/// A global id is the machine, then 24 bits of process and 24 of thread.
inline constexpr int kNsightIdBits = 24;
/// The first two, which tell processes apart.
inline std::int64_t nsight_process(const NsightRows& row, std::string_view column) {
  return row.integer(column).value_or(0) >> kNsightIdBits;
}

}  // namespace weft::readers
