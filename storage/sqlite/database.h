#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace weft::store {

/// A connection that closes itself and turns SQLite's failures into Errors that name the file.
class Database {
 public:
  Database(const std::filesystem::path& file, bool create);
  /// Opens another program's file, only to read it. Each failure goes to `refuse`, which must
  /// throw.
  Database(const std::filesystem::path& file, void (*refuse)(const char* problem));
  /// Borrows another's connection, and leaves its settings alone.
  explicit Database(sqlite3* connection);

  void execute(const std::string& sql);
  /// The first column of the first row.
  std::int64_t integer(const char* sql);
  /// Up to `bytes` from the start of the file, read with no lock and no journal recovery.
  std::string peek(std::size_t bytes);
  bool read_only() const;

  const std::string& file_name() const { return file_name_; }
  [[noreturn]] void throw_damaged(std::string_view what) const;

  sqlite3* handle() const { return handle_.get(); }
  /// Throws unless SQLite's status is a success.
  void check(int status) const;

 private:
  void open(const std::filesystem::path& file, int flags);

  std::string file_name_;
  void (*refuse_)(const char* problem) = nullptr;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, nullptr};
};

struct Blob {
  std::string_view bytes;
};

class Statement {
 public:
  Statement(Database& database, const char* sql);

  /// Starts afresh with these parameters. Text and blobs are not copied: they must outlive the use.
  template <typename... Values>
  Statement& with(const Values&... values) {
    reset();
    [[maybe_unused]] int index = 0;
    (bind(++index, values), ...);
    return *this;
  }

  /// Steps to the next row, or carries out a change; false when there is no more.
  bool next();

  bool is_null(int column) const;
  bool is_integer(int column) const;
  std::int64_t integer(int column) const;
  double real(int column) const;
  /// Text or a blob, valid until next().
  std::string_view bytes(int column) const;
  std::string text(int column) const;  ///< Always valid UTF-8.

  void reset();
  sqlite3_stmt* handle() const { return handle_.get(); }

 private:
  void bind_null(int index);
  void bind(int index, std::int64_t number);
  void bind(int index, std::string_view text);
  void bind(int index, Blob blob);
  template <typename Number>
  void bind(int index, const std::optional<Number>& number) {
    number ? bind(index, std::int64_t{*number}) : bind_null(index);
  }
  void bind(int index, std::size_t number) { bind(index, static_cast<std::int64_t>(number)); }

  Database* database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

/// Rolls back unless committed.
class Transaction {
 public:
  enum class Kind : std::uint8_t { kRead, kWrite };

  Transaction(Database& database, Kind kind);
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction();

  void commit() { database_->execute("COMMIT"); }

 private:
  Database* database_;
};

}  // namespace weft::store
