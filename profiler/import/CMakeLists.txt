find_package(Iconv REQUIRED)  # Part of the C library, but a conda environment has its own.
find_package(simdjson REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(archive REQUIRED IMPORTED_TARGET libarchive)

weft_room(import USES weft_model simdjson::simdjson
  PRIVATE weft_spool Iconv::Iconv PkgConfig::archive PkgConfig::isal PkgConfig::zstd PkgConfig::sqlite3)
