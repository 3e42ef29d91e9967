# What scripts/gpu-check packs beside weft. Each also has a simulated form, to rehearse the bundle.

function(weft_bundled name source)
  add_library(${name}_code OBJECT ${source})
  target_link_libraries(${name}_code PUBLIC weft_conformance weft_cuda_headers)
  add_executable(${name} $<TARGET_OBJECTS:${name}_code>)
  add_executable(${name}-simulated $<TARGET_OBJECTS:${name}_code>)
  weft_simulate(${name}-simulated)
  foreach(program ${name} ${name}-simulated)
    target_link_libraries(${program} PRIVATE weft_conformance weft_cudart)
  endforeach()
endfunction()

weft_bundled(gpu_conformance conformance.cpp)
weft_bundled(kernel_speeds kernel_speeds.cpp)
if(NCCL_INCLUDE_DIR)
  weft_bundled(plain_nccl ../benchmarks/plain_nccl.cpp)
  target_include_directories(plain_nccl_code SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_compile_options(plain_nccl_code PRIVATE -O2)
  add_test(NAME gpu_check COMMAND ${PROJECT_SOURCE_DIR}/scripts/gpu-check --simulated --no-build
    --run --only capture,speed)
  set_tests_properties(gpu_check PROPERTIES ENVIRONMENT RANKS=1 TIMEOUT 600)
endif()
