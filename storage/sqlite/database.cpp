#include "storage/sqlite/database.h"

#include <fmt/format.h>

#include <algorithm>

#include "storage/model/text.h"
#include "storage/sqlite/sqlite_api.h"
#include "weft/error.h"

namespace weft::store {
namespace {

constexpr int kLockWaitSeconds = 60;

}  // namespace

Database::Database(const std::filesystem::path& file, bool create) {
  // Readers ask to write too, so that they can undo what a killed writer left. SQLite falls back
  // to reading where the file is protected.
  open(file, SQLITE_OPEN_READWRITE | (create ? SQLITE_OPEN_CREATE : 0));
  sqlite3_busy_timeout(handle(), kLockWaitSeconds * 1000);
}

Database::Database(const std::filesystem::path& file, void (*refuse)(const char* problem))
    : refuse_(refuse) {
  open(file, SQLITE_OPEN_READONLY);
}

void Database::open(const std::filesystem::path& file, int flags) {
  file_name_ = model::printable(file.string());
  sqlite3* handle = nullptr;
  // An absolute path is never taken for a URI.
  const int status = sqlite3_open_v2(std::filesystem::absolute(file).c_str(), &handle,
                                     flags | SQLITE_OPEN_NOMUTEX, nullptr);
  handle_ = {handle, sqlite3_close_v2};
  check(status);
  // Files get passed around, and must not bring code of their own.
  sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, nullptr);
  sqlite3_db_config(handle, SQLITE_DBCONFIG_ENABLE_VIEW, 0, nullptr);
}

Database::Database(sqlite3* connection)
    : handle_(connection, [](sqlite3* /*borrowed*/) { return SQLITE_OK; }) {
  const char* file = sqlite3_db_filename(connection, "main");
  file_name_ = file != nullptr && *file != '\0' ? model::printable(file) : "this database";
}

void Database::execute(const std::string& sql) {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::int64_t Database::integer(const char* sql) {
  Statement query(*this, sql);
  return query.next() ? query.integer(0) : 0;
}

std::string Database::peek(std::size_t bytes) {
  // Through SQLite's descriptor: closing one of our own would drop this process's POSIX locks.
  sqlite3_file* file = nullptr;
  check(sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_FILE_POINTER,
                             static_cast<void*>(&file)));
  sqlite3_int64 size = 0;
  check(file->pMethods->xFileSize(file, &size));
  std::string start(std::min(bytes, static_cast<std::size_t>(size)), '\0');
  if (!start.empty()) {
    check(file->pMethods->xRead(file, start.data(), static_cast<int>(start.size()), 0));
  }
  return start;
}

bool Database::read_only() const { return sqlite3_db_readonly(handle_.get(), "main") == 1; }

void Database::throw_damaged(std::string_view what) const {
  throw Error(ErrorCode::kBadInput,
              fmt::format("{} is damaged ({}). Restore it from a copy, or import the traces into "
                          "a new store with --db.",
                          file_name_, model::printable(what)));
}

void Database::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  if (refuse_ != nullptr) refuse_(sqlite3_errmsg(handle_.get()));
  const auto fail = [&](ErrorCode code, std::string_view cure) {
    throw Error(code, fmt::format("{}: {}. {}", file_name_, sqlite3_errstr(status), cure));
  };
  switch (status & 0xFF) {
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_CONSTRAINT:
    case SQLITE_ERROR:  // Our SQL is fixed, so a table or a column is missing.
      throw_damaged(sqlite3_errmsg(handle_.get()));
    case SQLITE_READONLY:
      if (sqlite3_extended_errcode(handle_.get()) == SQLITE_READONLY_ROLLBACK) {
        throw Error(ErrorCode::kBadInput,
                    fmt::format("{} holds an interrupted save, and is read-only. Have its owner "
                                "run `weft list`, or copy it together with its -journal file.",
                                file_name_));
      }
      [[fallthrough]];
    case SQLITE_CANTOPEN:
    case SQLITE_PERM:
      return fail(ErrorCode::kBadInput, "Check its permissions, or name another store with --db.");
    case SQLITE_BUSY:
      return fail(ErrorCode::kTimeout, "Try again when the program that holds it has finished.");
    default:
      return fail(ErrorCode::kSystem, "Check the free space, or name another store with --db.");
  }
}

Statement::Statement(Database& database, const char* sql)
    : database_(&database), handle_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* handle = nullptr;
  database.check(sqlite3_prepare_v2(database.handle(), sql, -1, &handle, nullptr));
  handle_.reset(handle);
}

bool Statement::next() {
  const int status = sqlite3_step(handle_.get());
  database_->check(status);
  return status == SQLITE_ROW;
}

bool Statement::is_null(int column) const {
  return sqlite3_column_type(handle_.get(), column) == SQLITE_NULL;
}

bool Statement::is_integer(int column) const {
  return sqlite3_column_type(handle_.get(), column) == SQLITE_INTEGER;
}

double Statement::real(int column) const { return sqlite3_column_double(handle_.get(), column); }

std::int64_t Statement::integer(int column) const {
  return sqlite3_column_int64(handle_.get(), column);
}

std::string_view Statement::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column));
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

std::string Statement::text(int column) const { return model::valid_utf8(bytes(column)); }

void Statement::reset() { sqlite3_reset(handle_.get()); }

void Statement::bind(int index, std::int64_t number) {
  database_->check(sqlite3_bind_int64(handle_.get(), index, number));
}

void Statement::bind(int index, std::string_view text) {
  database_->check(sqlite3_bind_text64(handle_.get(), index, text.empty() ? "" : text.data(),
                                       text.size(), SQLITE_STATIC, SQLITE_UTF8));
}

void Statement::bind(int index, Blob blob) {
  database_->check(sqlite3_bind_blob64(handle_.get(), index, blob.bytes.data(), blob.bytes.size(),
                                       SQLITE_STATIC));
}

void Statement::bind_null(int index) { database_->check(sqlite3_bind_null(handle_.get(), index)); }

Transaction::Transaction(Database& database, Kind kind) : database_(&database) {
  // A writer takes its lock at once: two that upgrade later would deadlock.
  database.execute(kind == Kind::kWrite ? "BEGIN IMMEDIATE" : "BEGIN");
}

Transaction::~Transaction() {
  sqlite3* handle = database_->handle();
  if (sqlite3_get_autocommit(handle) == 0) {
    sqlite3_exec(handle, "ROLLBACK", nullptr, nullptr, nullptr);
  }
}

}  // namespace weft::store
