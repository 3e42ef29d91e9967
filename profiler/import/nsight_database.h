#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>

struct sqlite3;
struct sqlite3_stmt;

namespace weft::readers {

/// The rows of one table. A missing table has none, and a missing column is null in all.
class NsightRows {
 public:
  /// Throws BadFile.
  bool next();

  /// Columns go by the names that were selected.
  std::optional<std::int64_t> integer(std::string_view column) const;
  std::optional<double> real(std::string_view column) const;
  /// Text or a blob, valid until next().
  std::string_view bytes(std::string_view column) const;

 private:
  friend class NsightDatabase;

  int index_of(std::string_view column) const;

  std::unordered_map<std::string_view, int> columns_;  // Those that the table has.
  std::shared_ptr<sqlite3_stmt> statement_;
};

/// An export of any schema, opened read-only. Throws BadFile.
class NsightDatabase {
 public:
  explicit NsightDatabase(const std::filesystem::path& file);

  bool has_table(const std::string& table) const { return tables_.contains(table); }
  /// The names are string literals.
  NsightRows select(const char* table, std::initializer_list<const char*> columns) const;
  /// The text that a column of string ids points to; empty if there is none.
  std::string_view string(const NsightRows& row, std::string_view column) const;

 private:
  NsightRows prepare(const std::string& sql) const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::set<std::string> tables_;
  std::unordered_map<std::int64_t, std::string> strings_;
};

/// A global thread id is the machine, then 24 bits of process and 24 of thread. This is the first
/// two, which tell processes apart.
constexpr std::int64_t nsight_process(std::int64_t global_id) { return global_id >> 24; }
/// The id that the system gave a thread, or a process from nsight_process().
constexpr std::int64_t nsight_local_id(std::int64_t id) { return id & 0xFFFFFF; }

}  // namespace weft::readers
