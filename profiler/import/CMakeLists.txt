find_package(simdjson REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)

weft_room(import USES weft_model
  PRIVATE weft_spool simdjson::simdjson PkgConfig::isal PkgConfig::zstd)
