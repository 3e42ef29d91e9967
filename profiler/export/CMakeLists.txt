find_package(simdjson REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)

weft_room(export USES weft_timeline weft_tables PRIVATE simdjson::simdjson PkgConfig::cairo PkgConfig::isal)
