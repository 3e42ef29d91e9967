# Finds MPI, and sets WEFT_HAS_MPI. Code that calls MPI links weft_mpi_c.

option(WEFT_MPI "Build the mpi back end, if MPI is found" ON)

set(WEFT_HAS_MPI OFF)
if(WEFT_MPI)
  find_package(MPI 3 COMPONENTS C)
endif()
if(NOT MPI_C_FOUND)
  message(STATUS "Building without MPI")
  return()
endif()

set(WEFT_HAS_MPI ON)
add_library(weft_mpi_c INTERFACE)
target_link_libraries(weft_mpi_c INTERFACE MPI::MPI_C)
target_compile_definitions(weft_mpi_c INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
