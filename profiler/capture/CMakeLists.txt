file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(weft_capture MODULE ${sources})
target_link_libraries(weft_capture PRIVATE weft_spool weft_nvtx)
target_compile_definitions(weft_capture PRIVATE NVTX_NO_IMPL)

# The library is a guest in other people's programs. It shows them only its entry points, does not
# depend on the C++ runtime that they bring, and stays loaded for its thread and fork handlers.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(weft_capture PROPERTIES CXX_VISIBILITY_PRESET hidden LINK_DEPENDS ${exports})
target_link_options(weft_capture PRIVATE
  LINKER:--version-script=${exports} LINKER:--as-needed LINKER:-z,nodelete
  $<$<NOT:$<BOOL:${WEFT_SANITIZE}>>:-static-libstdc++>)
