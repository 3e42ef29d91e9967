#include "storage/sqlite/query.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>

#include "storage/model/text.h"
#include "storage/sqlite/event_tables.h"
#include "storage/sqlite/schema.h"
#include "weft/error.h"

namespace weft::store {
namespace {

using Prepared = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

bool is_one_of(const char* word, std::initializer_list<const char*> words) {
  return std::any_of(words.begin(), words.end(),
                     [&](const char* each) { return sqlite3_stricmp(word, each) == 0; });
}

/// Refuses what SQLite counts as read-only though it changes the connection or reaches outside.
int authorize_query(void* /*data*/, int action, const char* first, const char* second,
                    const char* /*schema*/, const char* /*trigger*/) {
  bool allowed = true;
  if (action == SQLITE_PRAGMA) {
    allowed = is_one_of(first, {"table_info", "table_xinfo", "table_list", "index_list",
                                "index_info", "integrity_check", "quick_check"}) ||
              (second == nullptr && is_one_of(first, {"application_id", "user_version",
                                                      "page_count", "page_size", "journal_mode"}));
  } else if (action == SQLITE_FUNCTION) {
    allowed = !is_one_of(second, {"load_extension", "fts3_tokenizer"});
  } else if (action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_TRANSACTION ||
             action == SQLITE_SAVEPOINT) {
    allowed = false;
  }
  return allowed ? SQLITE_OK : SQLITE_DENY;
}

[[noreturn]] void refuse_writing() {
  throw Error(ErrorCode::kInvalidArgument,
              "a query may only read the store. Use SELECT, or change a run with `weft rename`, "
              "`weft note` or `weft remove`.");
}

void check_query(Database& database, int status) {
  const char* message = sqlite3_errmsg(database.handle());
  if (status == SQLITE_AUTH || status == SQLITE_READONLY) refuse_writing();
  if (status == SQLITE_ERROR || status == SQLITE_MISMATCH || status == SQLITE_TOOBIG) {
    throw Error(ErrorCode::kInvalidArgument,
                fmt::format("the query failed: {}. `weft query --help` lists the tables.",
                            model::printable(message)));
  }
  if (status == SQLITE_CORRUPT &&
      sqlite3_extended_errcode(database.handle()) == SQLITE_CORRUPT_VTAB) {
    throw Error(ErrorCode::kBadInput, message);
  }
  database.check(status);
}

/// Null if only comments are left. Moves `sql` past the statement.
Prepared prepare_next(Database& database, const char*& sql) {
  sqlite3_stmt* handle = nullptr;
  check_query(database, sqlite3_prepare_v2(database.handle(), sql, -1, &handle, &sql));
  return {handle, sqlite3_finalize};
}

Prepared prepare_query(Database& database, const char* sql) {
  Prepared statement = prepare_next(database, sql);
  if (statement && sqlite3_stmt_readonly(statement.get()) == 0) refuse_writing();
  if (!statement || prepare_next(database, sql)) {
    throw Error(ErrorCode::kInvalidArgument,
                "give exactly one SQL statement, as in \"SELECT * FROM runs\".");
  }
  if (sqlite3_bind_parameter_count(statement.get()) > 0) {
    throw Error(ErrorCode::kInvalidArgument, "the query has a parameter. Write its value instead.");
  }
  return statement;
}

Value value_of(sqlite3_stmt* row, int column) {
  const int type = sqlite3_column_type(row, column);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return std::int64_t{sqlite3_column_int64(row, column)};
  if (type == SQLITE_FLOAT) return sqlite3_column_double(row, column);
  const auto* data = static_cast<const char*>(sqlite3_column_blob(row, column));
  const std::string_view bytes(data, static_cast<std::size_t>(sqlite3_column_bytes(row, column)));
  if (type == SQLITE_TEXT) return model::valid_utf8(bytes);
  std::string digits;
  for (const char byte : bytes) digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return digits;
}

}  // namespace

void query(const std::filesystem::path& file, const std::string& sql, const QuerySink& sink) {
  std::optional<Database> database = open_to_read(file);
  if (!database) {
    throw Error(ErrorCode::kBadInput,
                fmt::format("no store at {}. Make one with `weft import PATH`, or check --db.",
                            model::printable(file.string())));
  }
  sqlite3* connection = database->handle();
  database->check(add_event_tables(connection));
  // One state of the store for the whole query. Closing the connection ends it.
  database->execute("BEGIN; SELECT count(*) FROM runs");
  sqlite3_limit(connection, SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_set_authorizer(connection, authorize_query, nullptr);

  const Prepared statement = prepare_query(*database, sql.c_str());
  const int width = sqlite3_column_count(statement.get());
  std::vector<std::string> names(width);
  for (int i = 0; i < width; ++i) {
    names[i] = model::valid_utf8(sqlite3_column_name(statement.get(), i));
  }
  sink.columns(names);
  std::vector<Value> values(width);
  int status = sqlite3_step(statement.get());
  for (; status == SQLITE_ROW; status = sqlite3_step(statement.get())) {
    for (int i = 0; i < width; ++i) values[i] = value_of(statement.get(), i);
    sink.row(values);
  }
  check_query(*database, status);
}

}  // namespace weft::store
