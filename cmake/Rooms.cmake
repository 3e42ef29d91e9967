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
