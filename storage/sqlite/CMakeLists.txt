weft_room(sqlite USES weft_model PRIVATE PkgConfig::sqlite3 PkgConfig::zstd)

# lib/libweft_sqlite.so gives other SQLite clients the virtual tables. It calls the SQLite of the
# program that loads it, so it links none.
add_library(weft_sqlite_extension MODULE
  extension/extension.cpp blocks.cpp database.cpp event_reader.cpp event_tables.cpp schema.cpp)
target_compile_definitions(weft_sqlite_extension PRIVATE WEFT_SQLITE_EXTENSION)
target_include_directories(weft_sqlite_extension SYSTEM PRIVATE ${sqlite3_INCLUDE_DIRS})
target_link_libraries(weft_sqlite_extension PRIVATE weft_headers weft_model PkgConfig::zstd)
set_target_properties(weft_sqlite_extension PROPERTIES
  OUTPUT_NAME weft_sqlite CXX_VISIBILITY_PRESET hidden)
