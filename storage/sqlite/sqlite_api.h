#pragma once

// In the loadable extension, each sqlite3_ call goes through the table that its host hands over.
#ifdef WEFT_SQLITE_EXTENSION
#include <sqlite3ext.h>
SQLITE_EXTENSION_INIT3
#else
#include <sqlite3.h>
#endif
