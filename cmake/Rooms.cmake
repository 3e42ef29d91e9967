# A room is one folder and one target. Its sources are whatever the folder holds.

# Include paths only: "storage/model/run.h" from the root, and the public "weft/error.h".
add_library(weft_headers INTERFACE)
target_include_directories(weft_headers INTERFACE
  ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/core/include ${PROJECT_SOURCE_DIR}/kernels/include)
target_link_libraries(weft_headers INTERFACE fmt::fmt Threads::Threads)

# weft_room(NAME [FOLDERS dir...] [USES target...] [PRIVATE target...]) defines the static library
# weft_NAME from the .cpp files of the current folder, main.cpp aside, and of FOLDERS.
function(weft_room name)
  cmake_parse_arguments(ARG "" "" "FOLDERS;USES;PRIVATE" ${ARGN})
  list(TRANSFORM ARG_FOLDERS APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${ARG_FOLDERS})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(weft_${name} STATIC ${sources})
  target_link_libraries(weft_${name} PUBLIC weft_headers ${ARG_USES} PRIVATE ${ARG_PRIVATE})
endfunction()

# Compiles each folder of every target as one file, so names local to a file must differ within a
# folder. Most of the time would otherwise go on reading the same headers again.
function(weft_join_sources directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source IN LISTS sources)
      get_filename_component(source ${source} ABSOLUTE BASE_DIR ${directory})
      # simdjson inlines so much that GCC would stop inlining the rest, and read at half the speed.
      file(STRINGS ${source} parses_json REGEX "^#include <simdjson")
      if(parses_json AND NOT target MATCHES "^test_")
        continue()
      endif()
      get_filename_component(folder ${source} DIRECTORY)
      file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
      string(MAKE_C_IDENTIFIER ${folder} group)
      set_source_files_properties(${source} DIRECTORY ${directory} PROPERTIES UNITY_GROUP ${group})
      set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    endforeach()
  endforeach()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    weft_join_sources(${child})
  endforeach()
endfunction()
