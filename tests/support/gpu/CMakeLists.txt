# A CUDA runtime, cuBLASLt, NCCL and CUPTI that run on the CPU: one library, under all their names.
set(folder ${PROJECT_BINARY_DIR}/tests/gpu)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(weft_simulator SHARED ${sources})
target_link_libraries(weft_simulator PUBLIC weft_headers weft_cuda_headers)
target_link_options(weft_simulator PRIVATE LINKER:-Bsymbolic-functions)
set_target_properties(weft_simulator PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder})
set_source_files_properties(kernel.cpp PROPERTIES COMPILE_OPTIONS -O2)
set_source_files_properties(cublas_lt.cpp nccl_kernel.cpp PROPERTIES COMPILE_OPTIONS -O3)
file(MAKE_DIRECTORY ${folder})
foreach(soname libcublasLt.so.${WEFT_CUDA_MAJOR} libnccl.so.2 libcupti.so.13)
  file(CREATE_LINK libweft_simulator.so ${folder}/${soname} SYMBOLIC)
endforeach()

add_library(weft_wheel_cupti SHARED wheel/cupti_12.cpp)
target_link_libraries(weft_wheel_cupti PRIVATE weft_simulator)
target_link_options(weft_wheel_cupti PRIVATE LINKER:--no-as-needed)
set_target_properties(weft_wheel_cupti PROPERTIES
  OUTPUT_NAME cupti SOVERSION 12 LIBRARY_OUTPUT_DIRECTORY ${folder}/wheel)

# The product's kernels, compiled as C++. A misaligned access traps, as it does on a GPU.
file(GLOB kernels CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/cuda/*.cu)
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)
add_library(weft_simulated_kernels OBJECT ${kernels})
target_link_libraries(weft_simulated_kernels PUBLIC weft_simulator)
target_compile_options(weft_simulated_kernels PRIVATE
  -include ${CMAKE_CURRENT_SOURCE_DIR}/device_code.h -O1 -ffp-contract=off -fno-strict-aliasing
  -Wno-unknown-pragmas -fsanitize=alignment -fsanitize-undefined-trap-on-error)

# weft_simulate(PROGRAM) runs PROGRAM's CUDA calls on the stand-ins. Its RPATH, unlike a RUNPATH,
# also serves its plug-ins and comes before LD_LIBRARY_PATH.
function(weft_simulate program)
  set_target_properties(${program} PROPERTIES WEFT_SIMULATED ON)
  target_link_libraries(${program} PRIVATE weft_simulated_kernels weft_kernels)
  target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
endfunction()

add_executable(weft-simulated ${PROJECT_SOURCE_DIR}/profiler/cli/main.cpp)
target_link_libraries(weft-simulated PRIVATE weft_cli)
set_target_properties(weft-simulated PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
weft_simulate(weft-simulated)
