# Finds the CUDA toolkit, and sets WEFT_HAS_CUDA. Code that calls CUDA links weft_cuda_headers;
# a program gets the runtime itself from weft_cudart.

option(WEFT_CUDA "Build the GPU back ends and capture, if the CUDA toolkit is found" ON)
set(WEFT_CUDA_ARCHITECTURES "80-real;90-real;100-real;80-virtual" CACHE STRING
    "GPUs to compile for, as for CMAKE_CUDA_ARCHITECTURES. The PTX serves all later ones.")

set(WEFT_HAS_CUDA OFF)
set(WEFT_CUDA_MAJOR 13)
if(WEFT_CUDA)
  find_package(CUDAToolkit QUIET)
endif()
if(WEFT_CUDA AND CUDAToolkit_FOUND AND CUDAToolkit_VERSION VERSION_LESS 12.8)
  message(WARNING "Building without the GPU back ends and capture: the CUDA toolkit in "
    "${CUDAToolkit_BIN_DIR} is ${CUDAToolkit_VERSION}, and weft needs 12.8 or later. Name another "
    "with -DCUDAToolkit_ROOT=FOLDER, or pass -DWEFT_CUDA=OFF.")
  return()
endif()
if(NOT WEFT_CUDA OR NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(STATUS "Building without CUDA")
  return()
endif()

set(WEFT_HAS_CUDA ON)
set(WEFT_CUDA_MAJOR ${CUDAToolkit_VERSION_MAJOR})
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
set(CMAKE_CUDA_ARCHITECTURES ${WEFT_CUDA_ARCHITECTURES})
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)

# CMake 3.25.1 does not know how to ask nvcc for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)

# No fused multiply-adds, so that sums have the host's bits.
set(cuda_options --expt-relaxed-constexpr --fmad=false)
if(WEFT_WERROR)
  list(APPEND cuda_options --Werror=all-warnings)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${cuda_options}>")

add_library(weft_cuda_headers INTERFACE)
target_include_directories(weft_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(weft_cuda_headers INTERFACE ${CMAKE_DL_LIBS})

# Static, so that programs start where there is no driver. The tests bring their own.
add_library(weft_cudart INTERFACE)
target_link_libraries(weft_cudart INTERFACE
  $<$<NOT:$<BOOL:$<TARGET_PROPERTY:WEFT_SIMULATED>>>:CUDA::cudart_static>)
