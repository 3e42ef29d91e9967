find_package(simdjson REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)

weft_room(import USES weft_model simdjson::simdjson
  PRIVATE weft_spool PkgConfig::isal PkgConfig::zstd PkgConfig::sqlite3)
