find_package(CLI11 REQUIRED)
weft_room(cli FOLDERS verbs USES weft_source weft_export weft_bench weft_replay PRIVATE CLI11::CLI11)
# CLI11 takes far longer to optimise than to run.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_definitions(weft_cli PRIVATE WEFT_VERSION="${PROJECT_VERSION}")

add_executable(weft main.cpp)
target_link_libraries(weft PRIVATE weft_cli)
