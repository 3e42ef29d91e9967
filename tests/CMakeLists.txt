find_package(doctest REQUIRED)

# Tests spend their time in the libraries, so optimising them would only slow the build.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(weft_test_support STATIC ${support_sources})
target_link_libraries(weft_test_support PUBLIC weft_headers doctest::doctest)
target_compile_definitions(weft_test_support
  PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  PRIVATE WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}" WEFT_BINARY_DIR="${PROJECT_BINARY_DIR}")

# weft_test(FOLDER [USES target...] [RUNS target...]) builds the .cpp files of FOLDER into one test
# program, test_<last part of FOLDER>. RUNS names the programs and plug-ins that it starts.
function(weft_test folder)
  cmake_parse_arguments(ARG "" "" "USES;RUNS" ${ARGN})
  get_filename_component(name ${folder} NAME)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE weft_test_support ${ARG_USES})
  set_target_properties(test_${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  if(ARG_RUNS)
    add_dependencies(test_${name} ${ARG_RUNS})
  endif()
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

# The checks that every back end must pass. Their references are loops, so they are optimised.
file(GLOB conformance_sources CONFIGURE_DEPENDS conformance/*.cpp)
add_library(weft_conformance STATIC ${conformance_sources})
target_link_libraries(weft_conformance PUBLIC weft_core)
target_compile_options(weft_conformance PRIVATE -O1)

if(WEFT_HAS_CUDA)
  add_subdirectory(support/gpu)
endif()

weft_test(kernels USES weft_kernels)
weft_test(core USES weft_conformance)
if(TARGET weft_mpi)
  find_package(MPI 3 REQUIRED COMPONENTS C)
  add_executable(mpi_rank mpi/rank/main.cpp)
  target_link_libraries(mpi_rank PRIVATE weft_conformance MPI::MPI_C)
  target_compile_definitions(mpi_rank PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  set_target_properties(mpi_rank PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  weft_test(mpi RUNS mpi_rank)
else()
  message(STATUS "Skipping the tests of the mpi back end: this build has no MPI")
endif()
weft_test(storage/model USES weft_model)
weft_test(storage/sqlite USES weft_sqlite)
weft_test(profiler/capture USES weft_import weft_nvtx RUNS weft_capture)
weft_test(profiler/import USES weft_import)
weft_test(profiler/analysis USES weft_analysis)
weft_test(profiler/timeline USES weft_timeline)
weft_test(profiler/export USES weft_export)
weft_test(profiler/source USES weft_source)
weft_test(profiler/record USES weft_record weft_nvtx RUNS weft weft_capture)
weft_test(profiler/bench USES weft_bench)
weft_test(profiler/cli USES weft_source RUNS weft weft_capture)
if(WEFT_GUI)
  weft_test(gui USES weft_gui stb RUNS weft-view)
endif()
weft_test(architecture)

add_subdirectory(benchmarks)
