# The target `package`: a tarball of what is installed, and a .deb where Debian's tools are.

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME weft-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The weft project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Says why a job on many GPUs is slow or hangs")
set(CPACK_PACKAGE_DESCRIPTION "Finds stragglers, slow data loaders and exposed collectives in the traces
of PyTorch, Nsight Systems and JAX, and predicts what a fix would gain.
It is also a library of collectives and of GEMMs fused with them.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "^${PROJECT_SOURCE_DIR}/build")

find_program(WEFT_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(WEFT_DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

# What dpkg-shlibdeps cannot see: fonts, and the drivers behind EGL.
set(depends fonts-dejavu-core)
set(recommends fonts-inter)
if(TARGET weft-view)
  list(APPEND depends libegl-mesa0 libgl1-mesa-dri)
endif()
if(WEFT_HAS_MPI)
  list(APPEND recommends "openmpi-bin | mpich")
endif()
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
list(JOIN recommends ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS)

include(CPack)
