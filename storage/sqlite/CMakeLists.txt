find_package(SQLite3 REQUIRED)
weft_room(sqlite USES weft_model PRIVATE SQLite::SQLite3 PkgConfig::zstd)
