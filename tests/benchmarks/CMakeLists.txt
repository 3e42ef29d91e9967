# Programs for the scripts beside them. They are built with the tests, so that they cannot rot.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_compile_options(-O2)

add_executable(range_cost range_cost.cpp)
target_link_libraries(range_cost PRIVATE weft_core weft_nvtx)

add_executable(replay_cost replay_cost.cpp)
target_link_libraries(replay_cost PRIVATE weft_replay)

find_package(MPI COMPONENTS C)
if(MPI_C_FOUND)
  add_executable(beside_mpi beside_mpi.cpp)
  target_link_libraries(beside_mpi PRIVATE weft_core MPI::MPI_C)
  target_compile_definitions(beside_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
endif()
