find_package(doctest REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# Tests spend their time in the libraries, so optimising them would only slow the build.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(weft_test_support STATIC ${support_sources})
target_link_libraries(weft_test_support PUBLIC weft_headers doctest::doctest)
target_compile_definitions(weft_test_support
  PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS
  PRIVATE WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}" WEFT_BINARY_DIR="${PROJECT_BINARY_DIR}")

# ctest counts programs. Each also leaves the outcome of its cases in this folder, and ctest ends by
# counting those, with the names of the skipped.
set(case_results ${PROJECT_BINARY_DIR}/tests/results)
file(WRITE ${PROJECT_BINARY_DIR}/CTestCustom.cmake "
  set(CTEST_CUSTOM_PRE_TEST [[\"${CMAKE_COMMAND}\" -E rm -rf \"${case_results}\"]]
    [[\"${CMAKE_COMMAND}\" -E make_directory \"${case_results}\"]])
  set(CTEST_CUSTOM_POST_TEST
    [[\"${CMAKE_CURRENT_SOURCE_DIR}/support/count_cases.sh\" \"${case_results}\"]])")

# weft_run_test(NAME) has ctest run test_NAME. It shows as skipped if all its cases were.
function(weft_run_test name)
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT
    "XDG_CONFIG_HOME=${PROJECT_BINARY_DIR}/tests/config;WEFT_TEST_RESULTS=${case_results}/${name}")
endfunction()

# weft_test(FOLDER [USES target...] [RUNS target...]) builds the .cpp files of FOLDER into one test
# program, test_<last part of FOLDER>. RUNS names the programs and plug-ins that it starts.
function(weft_test folder)
  cmake_parse_arguments(ARG "" "" "USES;RUNS" ${ARGN})
  get_filename_component(folder ${folder} ABSOLUTE)
  get_filename_component(name ${folder} NAME)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(test_${name} ${sources})
  target_link_libraries(test_${name} PRIVATE weft_test_support ${ARG_USES})
  if(ARG_RUNS)
    add_dependencies(test_${name} ${ARG_RUNS})
  endif()
  weft_run_test(${name})
endfunction()

# The checks that every back end must pass. Their references are loops, so they are optimised.
file(GLOB conformance_sources CONFIGURE_DEPENDS conformance/*.cpp)
add_library(weft_conformance STATIC ${conformance_sources})
target_link_libraries(weft_conformance PUBLIC weft_core)
target_compile_options(weft_conformance PRIVATE -O1)

if(WEFT_HAS_CUDA)
  add_subdirectory(support/gpu)
  weft_test(simulator USES weft_simulator)
endif()

weft_test(kernels USES weft_kernels)
if(WEFT_HAS_CUDA)
  weft_test(kernels/cuda USES weft_conformance weft_cuda_headers)
  weft_simulate(test_cuda)
  # The same tests on the real runtime. They skip without a GPU.
  add_executable(test_cuda_on_gpu $<TARGET_OBJECTS:test_cuda>)
  target_link_libraries(test_cuda_on_gpu PRIVATE weft_test_support weft_conformance)
  set_target_properties(test_cuda_on_gpu PROPERTIES LINKER_LANGUAGE CXX)
  weft_run_test(cuda_on_gpu)
endif()
weft_test(core USES weft_conformance)
if(WEFT_HAS_CUDA AND NCCL_INCLUDE_DIR)
  target_include_directories(weft_simulator SYSTEM PUBLIC ${NCCL_INCLUDE_DIR})
  weft_test(nccl USES weft_conformance)
  weft_simulate(test_nccl)
  add_executable(test_nccl_real nccl/conformance_test.cpp)
  target_link_libraries(test_nccl_real PRIVATE weft_test_support weft_conformance)
  weft_run_test(nccl_real)
endif()
if(WEFT_HAS_MPI)
  add_executable(mpi_rank mpi/rank/main.cpp)
  target_link_libraries(mpi_rank PRIVATE weft_conformance weft_mpi_c)
  weft_test(mpi RUNS mpi_rank)
else()
  message(STATUS "Skipping the tests of the mpi back end: this build has no MPI")
endif()
add_executable(host_rank hosts/rank/main.cpp)
target_link_libraries(host_rank PRIVATE weft_conformance)
weft_test(hosts RUNS host_rank weft weft_capture)
weft_test(storage/model USES weft_model)
weft_test(storage/sqlite USES weft_sqlite RUNS weft_sqlite_extension)
weft_test(profiler/capture USES weft_import weft_nvtx RUNS weft_capture)
weft_test(profiler/import USES weft_import weft_analysis weft_spool PkgConfig::sqlite3)
weft_test(fuzz USES weft_import weft_sqlite weft_spool PkgConfig::zstd)
file(GLOB request_parsers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/gui/serve/parse/*.cpp)
target_sources(test_fuzz PRIVATE ${request_parsers})  # They are tested without WEFT_GUI too.
weft_test(profiler/analysis USES weft_analysis)
weft_test(profiler/analysis/collectives USES weft_source RUNS weft weft_capture)
weft_test(profiler/analysis/findings USES weft_source weft_core RUNS weft weft_capture)
weft_test(profiler/system USES weft_system)
weft_test(profiler/calls USES weft_calls)
weft_test(profiler/tables USES weft_source RUNS weft)
weft_test(profiler/job USES weft_job)
weft_test(profiler/timeline USES weft_timeline)
weft_test(profiler/export USES weft_export weft_import RUNS weft weft_capture)
weft_test(profiler/source USES weft_source)
weft_test(profiler/record USES weft_record weft_nvtx RUNS weft weft_capture)
weft_test(profiler/bench USES weft_bench)
weft_test(profiler/replay/plan USES weft_replay)
weft_test(profiler/replay USES weft_replay RUNS weft weft_capture)
if(WEFT_HAS_CUDA)
  weft_test(profiler/device USES weft_source weft_nvtx
    RUNS weft weft-simulated weft_capture weft_wheel_cupti)
  target_compile_definitions(test_device PRIVATE WHEEL_CUPTI="$<TARGET_FILE:weft_wheel_cupti>")
  target_sources(test_device PRIVATE profiler/capture/captured.cpp)
  weft_simulate(test_device)
  add_subdirectory(gpu_check)
endif()
weft_test(profiler/cli USES weft_source RUNS weft weft_capture)
weft_test(profiler/today USES weft_import RUNS weft)
if(TARGET weft-view)
  weft_test(gui USES weft_gui PkgConfig::cairo RUNS weft-view weft weft_capture)
endif()
weft_test(architecture)
add_test(NAME jobs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/jobs/judge.py $<TARGET_FILE:weft>)

if(WEFT_PYTHON)
  add_subdirectory(python)
endif()
add_subdirectory(install)
add_subdirectory(benchmarks)
