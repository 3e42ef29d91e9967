weft_room(core FOLDERS bootstrap schedule fused host backends backends/shm
          USES weft_kernels PRIVATE weft_nvtx)

# MPI is linked into a plug-in alone, so that programs that never ask for it do not load it.
option(WEFT_MPI "Build the mpi back end, if MPI is found" ON)
if(WEFT_MPI)
  find_package(MPI 3 COMPONENTS C)
endif()
file(GLOB mpi_sources CONFIGURE_DEPENDS backends/mpi/*.cpp)
if(MPI_C_FOUND)
  add_library(weft_mpi MODULE backends/mpi/plugin/mpi_wire.cpp)
  target_link_libraries(weft_mpi PRIVATE weft_headers MPI::MPI_C)
  target_compile_definitions(weft_mpi PRIVATE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
  target_sources(weft_core PRIVATE ${mpi_sources} backends/mpi/loader/load_plugin.cpp)
  set_source_files_properties(backends/mpi/loader/load_plugin.cpp PROPERTIES
    COMPILE_DEFINITIONS WEFT_MPI_PLUGIN="$<TARGET_FILE:weft_mpi>")
  add_dependencies(weft_core weft_mpi)
else()
  target_sources(weft_core PRIVATE ${mpi_sources} backends/mpi/stub/no_mpi.cpp)
endif()
