# OpenBLAS has one thread count for a whole process, so weft links a copy of its own, which
# host/gemm.cpp holds to one thread. The serial build is not safe to call from two streams.
pkg_check_modules(openblas REQUIRED openblas)
find_library(WEFT_OPENBLAS_ARCHIVE libopenblas.a HINTS ${openblas_LIBDIR} REQUIRED)

weft_room(kernels FOLDERS host
          PRIVATE ${WEFT_OPENBLAS_ARCHIVE} -Wl,--wrap=openblas_num_threads_env)
target_include_directories(weft_kernels SYSTEM PRIVATE ${openblas_INCLUDE_DIRS})

# No fused multiply-adds, so that every instruction set gives the same bits.
target_compile_options(weft_kernels PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd;-ffp-contract=off;-fno-trapping-math>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O3>")

# The .cu files stand apart, so that the tests can put a build for the CPU in their place.
if(WEFT_HAS_CUDA)
  file(GLOB launcher_sources CONFIGURE_DEPENDS cuda/*.cpp)
  target_sources(weft_kernels PRIVATE ${launcher_sources})
  target_link_libraries(weft_kernels PRIVATE weft_cuda_headers)
  file(GLOB device_sources CONFIGURE_DEPENDS cuda/*.cu)
  add_library(weft_cuda_kernels STATIC ${device_sources})
  target_link_libraries(weft_cuda_kernels PRIVATE weft_headers weft_cudart)
endif()
