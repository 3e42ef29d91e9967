# The Python package. A build puts it together in python/weft of the build folder, so that it can
# be imported from there; the install component `wheel` is the same package.

# scripts/setup puts nanobind under build/python. pip gives it to a build by itself.
find_package(nanobind 3 CONFIG REQUIRED
             HINTS ${PROJECT_SOURCE_DIR}/build/python/nanobind/cmake ${Python_SITELIB}/nanobind/cmake)

set(package ${PROJECT_BINARY_DIR}/python/weft)
add_custom_target(weft_python)

# weft_python_module(NAME USES target...) builds the .cpp files of the current folder as weft.NAME.
function(weft_python_module name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  nanobind_add_module(${name} STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN weft ${sources})
  # nanobind's own sources are not held to this project's warnings.
  get_target_property(nanobind_library ${name} LINK_LIBRARIES)
  target_compile_options(${nanobind_library} PRIVATE -w)
  target_link_libraries(${name} PRIVATE ${ARG_USES})
  # The process has other copies of what is linked in, such as PyTorch's BLAS and CUDA runtime.
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  target_link_options(${name} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package}
    LINK_DEPENDS ${exports} INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
  add_dependencies(weft_python ${name})
  install(TARGETS ${name} LIBRARY DESTINATION weft COMPONENT wheel EXCLUDE_FROM_ALL)
endfunction()

file(GLOB modules CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH module)
  add_subdirectory(${module})
endforeach()

# Links, so that an edit needs no build.
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS weft/[a-z]* weft/*.py weft/*.pyi)
foreach(entry IN LISTS entries ITEMS ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib)
  cmake_path(GET entry FILENAME name)
  file(CREATE_LINK ${entry} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/_weft_command.py ${package}/../_weft_command.py SYMBOLIC)

# The wheel. It has no window, which needs the machine's graphics libraries, and no MPI plug-in,
# which must be built for the cluster's own MPI.
set(programs ${installed_parts})
list(REMOVE_ITEM programs weft-view weft_mpi)
add_custom_target(weft_wheel)
add_dependencies(weft_wheel weft_python ${programs})
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
install(TARGETS ${programs} RUNTIME DESTINATION weft/bin ${in_wheel}
                            LIBRARY DESTINATION weft/lib ${in_wheel})
install(DIRECTORY weft DESTINATION . ${in_wheel} PATTERN __pycache__ EXCLUDE)
install(FILES _weft_command.py DESTINATION . ${in_wheel})

# A server may have no font. Debian has Inter, and conda-forge DejaVu Sans.
find_path(WEFT_FONT_FOLDER NAMES Inter-Regular.otf DejaVuSans.ttf PATHS /usr/share
          PATH_SUFFIXES fonts/opentype/inter fonts/truetype/dejavu fonts NO_CMAKE_FIND_ROOT_PATH)
foreach(font Inter-Regular.otf Inter-SemiBold.otf DejaVuSans.ttf DejaVuSans-Bold.ttf)
  install(FILES ${WEFT_FONT_FOLDER}/${font} DESTINATION weft/share/weft/fonts OPTIONAL ${in_wheel})
endforeach()

# For scripts/wheel.
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/python-program.txt CONTENT ${Python_EXECUTABLE})
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/python-suffix.txt
     CONTENT $<TARGET_FILE_SUFFIX:_analysis>)
