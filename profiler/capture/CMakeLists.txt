file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(weft_capture MODULE ${sources})
target_link_libraries(weft_capture PRIVATE weft_spool weft_nvtx)
target_compile_definitions(weft_capture PRIVATE NVTX_NO_IMPL)

if(WEFT_HAS_CUDA)
  find_path(WEFT_CUPTI_INCLUDE_DIR cupti.h HINTS ${CUDAToolkit_INCLUDE_DIRS}
    ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)
endif()
if(WEFT_HAS_CUDA AND WEFT_CUPTI_INCLUDE_DIR)
  file(GLOB cupti_sources CONFIGURE_DEPENDS cupti/*.cpp)
  target_sources(weft_capture PRIVATE ${cupti_sources})
  target_include_directories(weft_capture SYSTEM PRIVATE ${WEFT_CUPTI_INCLUDE_DIR})
  target_link_libraries(weft_capture PRIVATE weft_cuda_headers)
  set_source_files_properties(cupti/library.cpp PROPERTIES
    COMPILE_DEFINITIONS WEFT_CUPTI_FOLDER="${WEFT_CUPTI_INCLUDE_DIR}/../lib64")
else()
  target_sources(weft_capture PRIVATE stub/no_cupti.cpp)
endif()

# The library is a guest in other people's programs. It shows them only its entry points, does not
# depend on the C++ runtime that they bring, and stays loaded for its thread and fork handlers.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(weft_capture PROPERTIES CXX_VISIBILITY_PRESET hidden LINK_DEPENDS ${exports})
target_link_options(weft_capture PRIVATE
  LINKER:--version-script=${exports} LINKER:--as-needed LINKER:-z,nodelete)
if(NOT WEFT_SANITIZE)
  target_link_options(weft_capture PRIVATE -static-libstdc++)
endif()
