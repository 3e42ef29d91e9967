find_package(simdjson REQUIRED)
pkg_check_modules(cairo REQUIRED IMPORTED_TARGET cairo)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
find_path(WEFT_PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

weft_room(export USES weft_timeline PRIVATE simdjson::simdjson PkgConfig::cairo PkgConfig::isal)
target_include_directories(weft_export SYSTEM PRIVATE ${WEFT_PROTOZERO_INCLUDE_DIR})
