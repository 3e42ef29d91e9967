# Programs for the scripts beside them. They are built with the tests, so that they cannot rot.
add_compile_options(-O2)

add_executable(range_cost range_cost.cpp)
target_link_libraries(range_cost PRIVATE weft_core weft_nvtx)

add_executable(replay_cost replay_cost.cpp)
target_link_libraries(replay_cost PRIVATE weft_replay)

if(WEFT_HAS_MPI)
  add_executable(beside_mpi beside_mpi.cpp)
  target_link_libraries(beside_mpi PRIVATE weft_core weft_mpi_c)
endif()
