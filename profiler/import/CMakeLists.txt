find_package(simdjson REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(archive REQUIRED IMPORTED_TARGET libarchive)

# Each format registers itself, and nothing else names it. From a static library the linker would
# drop it, so whatever links weft_import gets every object.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(weft_readers OBJECT ${sources})
target_link_libraries(weft_readers PUBLIC weft_calls simdjson::simdjson
  PRIVATE weft_spool weft_sqlite weft_system PkgConfig::archive PkgConfig::isal PkgConfig::zstd)
add_library(weft_import INTERFACE)
target_link_libraries(weft_import INTERFACE weft_readers $<TARGET_OBJECTS:weft_readers>)
