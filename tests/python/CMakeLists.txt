# weft_pytest(NAME PYTHON program [PATH folder...] [ARGS word...]) has ctest run pytest on the
# current folder, with this build's package. PATH names more folders of packages.
function(weft_pytest name)
  cmake_parse_arguments(ARG "" "PYTHON" "PATH;ARGS" ${ARGN})
  set(path ${PROJECT_BINARY_DIR}/python ${PROJECT_SOURCE_DIR}/build/python ${ARG_PATH})
  list(JOIN path ":" path)
  add_test(NAME ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND ${ARG_PYTHON} -m pytest -q -rs -p no:cacheprovider ${ARG_ARGS} .)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "PYTHONPATH=${path};\
XDG_CONFIG_HOME=${PROJECT_BINARY_DIR}/tests/config;WEFT_HANG_DIR=off;\
WEFT_TEST_RESULTS=${case_results}/${name}")
endfunction()

weft_pytest(python PYTHON ${Python_EXECUTABLE} PATH ${PROJECT_SOURCE_DIR}/build/frames
            ARGS --ignore=torch --ignore=serve)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH suite)
  add_subdirectory(${suite})
endforeach()
