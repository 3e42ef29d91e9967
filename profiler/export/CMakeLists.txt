find_package(simdjson REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(fontconfig REQUIRED IMPORTED_TARGET fontconfig)

weft_room(export USES weft_timeline weft_tables
  PRIVATE simdjson::simdjson PkgConfig::cairo PkgConfig::fontconfig PkgConfig::isal ${CMAKE_DL_LIBS})
