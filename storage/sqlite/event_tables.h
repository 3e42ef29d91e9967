#pragma once

struct sqlite3;

namespace weft::store {

/// Gives a connection to a store the read-only virtual tables `events` and `args`, and returns
/// SQLite's status. A block that cannot be read fails its query with SQLITE_CORRUPT_VTAB.
int add_event_tables(sqlite3* connection);

}  // namespace weft::store
