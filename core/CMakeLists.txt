pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)

weft_room(core FOLDERS ops runtime bootstrap schedule fused host hang
                       backends backends/shm backends/messages backends/messages/wires/tcp
          USES weft_kernels PRIVATE weft_nvtx PkgConfig::sodium)

# MPI is linked into a plug-in alone, so that programs that never ask for it do not load it.
set(mpi_wire backends/messages/wires/mpi)
if(WEFT_HAS_MPI)
  add_library(weft_mpi MODULE ${mpi_wire}/mpi_wire.cpp)
  target_link_libraries(weft_mpi PRIVATE weft_headers weft_mpi_c)
  target_sources(weft_core PRIVATE ${mpi_wire}/load_plugin.cpp)
  add_dependencies(weft_core weft_mpi)
else()
  target_sources(weft_core PRIVATE ${mpi_wire}/no_mpi.cpp)
endif()

if(WEFT_HAS_CUDA)
  file(GLOB gpu_sources CONFIGURE_DEPENDS cuda/*.cpp backends/cuda/*.cpp)
  target_sources(weft_core PRIVATE ${gpu_sources})
  target_link_libraries(weft_core PRIVATE weft_cuda_headers weft_cuda_kernels weft_cudart)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ENV NCCL_HOME
            PATH_SUFFIXES include)
else()
  target_sources(weft_core PRIVATE cuda/stub/no_cuda.cpp)
endif()
if(WEFT_HAS_CUDA AND NCCL_INCLUDE_DIR)
  file(GLOB nccl_sources CONFIGURE_DEPENDS backends/nccl/*.cpp)
  target_sources(weft_core PRIVATE ${nccl_sources})
  target_include_directories(weft_core SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
else()
  target_sources(weft_core PRIVATE backends/nccl/stub/no_nccl.cpp)
endif()

# weft::core, for users' programs, is the same code as lib/libweft.so. Being shared, it asks them
# for none of the libraries that it uses, and keeps its CUDA runtime apart from theirs.
add_library(weft_shared SHARED $<TARGET_OBJECTS:weft_core> $<TARGET_OBJECTS:weft_kernels>)
add_library(weft::core ALIAS weft_shared)
target_link_libraries(weft_shared PRIVATE weft_core)
target_compile_features(weft_shared INTERFACE cxx_std_20)
target_include_directories(weft_shared INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/kernels/include>)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(weft_shared PRIVATE LINKER:--version-script=${exports})
if(WEFT_SANITIZE)
  target_link_options(weft_shared INTERFACE -fsanitize=${WEFT_SANITIZE})
endif()
set_target_properties(weft_shared PROPERTIES
  OUTPUT_NAME weft EXPORT_NAME core LINKER_LANGUAGE CXX LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
