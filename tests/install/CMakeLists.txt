weft_test(. RUNS ${installed_parts} weft_shared)
set(same_tools "-G '${CMAKE_GENERATOR}' '-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}'")
string(COMPARE NOTEQUAL "${WEFT_SANITIZE}" "" is_sanitized)
target_compile_definitions(test_install PRIVATE
  WEFT_CMAKE="${CMAKE_COMMAND}"
  WEFT_SAME_TOOLS="${same_tools} '-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}'"
  WEFT_GUI=$<TARGET_EXISTS:weft-view>
  WEFT_HAS_MPI=$<BOOL:${WEFT_HAS_MPI}>
  WEFT_SANITIZED=${is_sanitized})

# Here the example meets the project's warnings and its linter. The test builds it as a user does.
add_library(example_mlp OBJECT ${PROJECT_SOURCE_DIR}/examples/tensor_parallel_mlp/mlp.cpp)
target_link_libraries(example_mlp PRIVATE weft::core)
