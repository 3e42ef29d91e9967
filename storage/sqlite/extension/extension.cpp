#include "storage/sqlite/event_tables.h"
#include "storage/sqlite/sqlite_api.h"

SQLITE_EXTENSION_INIT1

extern "C" __attribute__((visibility("default"))) int sqlite3_extension_init(
    sqlite3* connection, char** /*error*/, const sqlite3_api_routines* api) {
  SQLITE_EXTENSION_INIT2(api)
  return weft::store::add_event_tables(connection);
}
