#include "storage/sqlite/event_tables.h"

#include <algorithm>
#include <new>

#include "storage/sqlite/event_reader.h"
#include "storage/sqlite/schema.h"
#include "storage/sqlite/sqlite_api.h"

namespace weft::store {
namespace {

// Both tables start with the four keys that a query can be narrowed by.
constexpr const char* kEventsDeclaration =
    "CREATE TABLE x (run_id INTEGER, rank_index INTEGER, rank INTEGER, event_id INTEGER, "
    "name TEXT, category TEXT, phase INTEGER, start_ns INTEGER, duration_ns INTEGER, "
    "process_id TEXT, thread_id TEXT, link INTEGER, args TEXT, label_id INTEGER, "
    "track_id INTEGER)";
constexpr const char* kArgsDeclaration =
    "CREATE TABLE x (run_id INTEGER, rank_index INTEGER, rank INTEGER, event_id INTEGER, "
    "key TEXT, value)";

enum KeyColumn : int { kRunId, kRankIndex, kRankNumber, kEventId, kKeyCount };
enum EventColumn : int {
  kName = kKeyCount,
  kCategory,
  kPhase,
  kStartNs,
  kDurationNs,
  kProcessId,
  kThreadId,
  kLinkId,
  kArgsJson,
  kLabelId,
  kTrackId,
};

using Keys = std::array<std::optional<std::int64_t>, kKeyCount>;

void result_text(sqlite3_context* result, std::string_view text) {
  sqlite3_result_text64(result, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

/// Walks the events that match some keys or, for `args`, each member of their args.
class Scan {
 public:
  Scan(Database& database, bool is_args) : reader_(database) {
    if (is_args) members_.emplace(database, "SELECT key, value FROM json_each(?)");
  }

  void start(const Keys& keys) {
    stop();
    only_event_ = keys[kEventId];
    if (only_event_.value_or(0) < 0) return;
    // A join asks for the same ranks once per event.
    if (!ranks_keys_ || !std::equal(keys.begin(), keys.begin() + kEventId, ranks_keys_->begin())) {
      ranks_ = reader_.find_ranks(keys[kRunId], keys[kRankIndex], keys[kRankNumber]);
      ranks_keys_ = keys;
    }
    position_ = 0;
    enter_rank();
    settle();
  }

  void stop() {
    position_ = ranks_.size();
    if (members_) members_->reset();
  }

  /// Runs may come and go before the next query. Blocks stay valid: an id is never used twice.
  void close() {
    stop();
    ranks_keys_.reset();
  }

  bool done() const { return position_ >= ranks_.size(); }

  void next() {
    ++member_;
    if (members_ && members_->next()) return;
    ++event_;
    settle();
  }

  /// The same for a row in every scan, which SQLite needs to merge the branches of an OR.
  std::int64_t row_id() const {
    std::uint64_t id = 0;
    for (const std::int64_t part : {rank().run_id, rank().index, event_, member_}) {
      id = stir(id, static_cast<std::uint64_t>(part));
    }
    return static_cast<std::int64_t>(id);
  }

  void write(sqlite3_context* result, int column) {
    if (column == kRankNumber && !rank().number) return;
    if (column < kKeyCount) {
      const std::array keys = {rank().run_id, rank().index, rank().number.value_or(0), event_};
      return sqlite3_result_int64(result, keys.at(column));
    }
    if (!members_) return write_field(result, static_cast<EventColumn>(column));
    sqlite3_result_value(result, sqlite3_column_value(members_->handle(), column - kKeyCount));
  }

 private:
  const StoredRank& rank() const { return ranks_[position_]; }

  void enter_rank() {
    if (done()) return;
    reader_.select(rank());
    event_ = only_event_.value_or(0);
  }

  /// Moves on to the first event, from this one, that has a row.
  void settle() {
    member_ = 0;
    for (; !done(); ++position_, enter_rank()) {
      for (; event_ < rank().event_count && event_ == only_event_.value_or(event_); ++event_) {
        if (!members_) return;
        const std::string_view json = reader_.args(event_);
        if (!json.empty() && members_->with(json).next()) return;
      }
    }
  }

  void write_field(sqlite3_context* result, EventColumn column) {
    using Field = EventReader::Field;
    const auto number = [&](Field field) { return reader_.number(field, event_); };
    switch (column) {
      case kName:
        return result_text(result, reader_.label(event_).name);
      case kCategory:
        return result_text(result, reader_.label(event_).category);
      case kPhase:
        return sqlite3_result_int(result, static_cast<int>(reader_.label(event_).phase));
      case kStartNs:
        return sqlite3_result_int64(result, number(Field::kStart));
      case kDurationNs:
        return sqlite3_result_int64(result, number(Field::kDuration));
      case kProcessId:
        return result_text(result, reader_.track(event_).process_id);
      case kThreadId:
        return result_text(result, reader_.track(event_).thread_id);
      case kLinkId:
        if (number(Field::kLink) == model::kNoLink) return;
        return sqlite3_result_int64(result, number(Field::kLink));
      case kArgsJson:
        if (reader_.args(event_).empty()) return;
        return result_text(result, reader_.args(event_));
      case kLabelId:
        return sqlite3_result_int64(result, number(Field::kLabel));
      case kTrackId:
        return sqlite3_result_int64(result, number(Field::kTrack));
    }
  }

  EventReader reader_;
  std::optional<Statement> members_;
  std::vector<StoredRank> ranks_;
  std::optional<Keys> ranks_keys_;  // What found them.
  std::optional<std::int64_t> only_event_;
  std::size_t position_ = 0;
  std::int64_t event_ = 0;
  std::int64_t member_ = 0;
};

struct EventTable : sqlite3_vtab {
  Database database;
  bool is_args = false;
  /// A correlated subquery opens a cursor for each outer row; this spares it the decoding.
  std::unique_ptr<Scan> idle_scan;
};

struct EventCursor : sqlite3_vtab_cursor {
  std::unique_ptr<Scan> scan;
};

template <typename Work>
int guarded(char*& message, const Work& work) noexcept {
  try {
    work();
    return SQLITE_OK;
  } catch (const std::bad_alloc&) {
    return SQLITE_NOMEM;
  } catch (const std::exception& error) {
    sqlite3_free(message);
    message = sqlite3_mprintf("%s", error.what());
    return SQLITE_CORRUPT_VTAB;
  }
}

template <typename Work>
int with_scan(sqlite3_vtab_cursor* cursor, const Work& work) noexcept {
  return guarded(cursor->pVtab->zErrMsg, [&] { work(*static_cast<EventCursor*>(cursor)->scan); });
}

int connect_table(sqlite3* connection, void* /*data*/, int /*count*/, const char* const* names,
                  sqlite3_vtab** table, char** message) {
  const bool is_args = std::string_view(names[0]) == "args";
  const int status =
      sqlite3_declare_vtab(connection, is_args ? kArgsDeclaration : kEventsDeclaration);
  if (status != SQLITE_OK) return status;
  return guarded(*message, [&] { *table = new EventTable{{}, Database(connection), is_args}; });
}

int disconnect_table(sqlite3_vtab* table) {
  delete static_cast<EventTable*>(table);
  return SQLITE_OK;
}

/// Takes each key that is compared with `=`, as a bit of idxNum. SQLite checks them again.
int plan_scan(sqlite3_vtab* table, sqlite3_index_info* plan) {
  const auto bit = [](int key) { return 1 << key; };
  int arguments = 0;
  for (int key = 0; key < kKeyCount; ++key) {
    for (int i = 0; i < plan->nConstraint; ++i) {
      const auto& term = plan->aConstraint[i];
      if (term.usable == 0 || term.iColumn != key || term.op != SQLITE_INDEX_CONSTRAINT_EQ)
        continue;
      plan->aConstraintUsage[i].argvIndex = ++arguments;
      plan->idxNum |= bit(key);
      break;
    }
  }
  // A typical store: only the order of the plans' costs matters.
  sqlite3_int64 rows = static_cast<EventTable*>(table)->is_args ? 8 : 1;
  if ((plan->idxNum & bit(kRunId)) == 0) rows *= 32;
  if ((plan->idxNum & (bit(kRankIndex) | bit(kRankNumber))) == 0) rows *= 8;
  if ((plan->idxNum & bit(kEventId)) == 0) rows *= 1'000'000;
  plan->estimatedRows = rows;
  plan->estimatedCost = 10 * static_cast<double>(rows);
  return SQLITE_OK;
}

int open_cursor(sqlite3_vtab* base, sqlite3_vtab_cursor** cursor) {
  auto& table = *static_cast<EventTable*>(base);
  return guarded(base->zErrMsg, [&] {
    std::unique_ptr<Scan> scan = std::move(table.idle_scan);
    if (!scan) {
      check_is_store(table.database);
      scan = std::make_unique<Scan>(table.database, table.is_args);
    }
    *cursor = new EventCursor{{}, std::move(scan)};
  });
}

int close_cursor(sqlite3_vtab_cursor* base) {
  const std::unique_ptr<EventCursor> cursor(static_cast<EventCursor*>(base));
  cursor->scan->close();
  static_cast<EventTable*>(base->pVtab)->idle_scan = std::move(cursor->scan);
  return SQLITE_OK;
}

int start_scan(sqlite3_vtab_cursor* cursor, int key_bits, const char* /*text*/, int /*count*/,
               sqlite3_value** values) {
  return with_scan(cursor, [&](Scan& scan) {
    Keys keys;
    for (int key = 0; key < kKeyCount; ++key) {
      if ((key_bits & 1 << key) == 0) continue;
      sqlite3_value* value = *values++;
      if (sqlite3_value_type(value) == SQLITE_NULL) return scan.stop();
      // If this rounds the value, SQLite's own check drops the rows.
      keys.at(key) =
          sqlite3_value_type(value) == SQLITE_INTEGER
              ? sqlite3_value_int64(value)
              : static_cast<std::int64_t>(std::clamp(sqlite3_value_double(value), -1e18, 1e18));
    }
    scan.start(keys);
  });
}

// With no xCreate the tables exist on every connection, and nothing is written to the file.
constexpr sqlite3_module kEventModule = {
    .xConnect = connect_table,
    .xBestIndex = plan_scan,
    .xDisconnect = disconnect_table,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = start_scan,
    .xNext =
        [](sqlite3_vtab_cursor* cursor) {
          return with_scan(cursor, [](Scan& scan) { scan.next(); });
        },
    .xEof =
        [](sqlite3_vtab_cursor* cursor) {
          return static_cast<EventCursor*>(cursor)->scan->done() ? 1 : 0;
        },
    .xColumn =
        [](sqlite3_vtab_cursor* cursor, sqlite3_context* result, int column) {
          return with_scan(cursor, [&](Scan& scan) { scan.write(result, column); });
        },
    .xRowid =
        [](sqlite3_vtab_cursor* cursor, sqlite3_int64* id) {
          return with_scan(cursor, [&](const Scan& scan) { *id = scan.row_id(); });
        }};

}  // namespace

int add_event_tables(sqlite3* connection) {
  const int status = sqlite3_create_module(connection, "events", &kEventModule, nullptr);
  return status != SQLITE_OK ? status
                             : sqlite3_create_module(connection, "args", &kEventModule, nullptr);
}

}  // namespace weft::store
