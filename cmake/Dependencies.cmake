# Libraries that several rooms use. One that a single room uses is found in that room.

# A conda environment's compiler has a C library of its own, and must not get the system's packages.
cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compiler_folder)
cmake_path(GET compiler_folder PARENT_PATH compiler_prefix)
if(EXISTS ${compiler_prefix}/conda-meta)
  list(APPEND CMAKE_PREFIX_PATH ${compiler_prefix})
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
pkg_check_modules(cairo REQUIRED IMPORTED_TARGET cairo)
pkg_check_modules(sqlite3 REQUIRED IMPORTED_TARGET sqlite3)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

# NVTX is header-only. Without the CUDA toolkit, scripts/setup puts it under build/deps. For a
# build by pip, it is in one of the packages that pyproject.toml requires.
find_path(WEFT_NVTX_INCLUDE_DIR nvtx3/nvToolsExtPayload.h
  HINTS ${PROJECT_SOURCE_DIR}/build/deps/include ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
  PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include targets/sbsa-linux/include
                nvidia/cu13/include)
if(NOT WEFT_NVTX_INCLUDE_DIR)
  message(FATAL_ERROR "The NVTX 3 headers were not found. Run scripts/setup, or set "
                      "WEFT_NVTX_INCLUDE_DIR to the folder that holds nvtx3/.")
endif()
add_library(weft_nvtx INTERFACE)
target_include_directories(weft_nvtx SYSTEM INTERFACE ${WEFT_NVTX_INCLUDE_DIR})
target_link_libraries(weft_nvtx INTERFACE ${CMAKE_DL_LIBS})
