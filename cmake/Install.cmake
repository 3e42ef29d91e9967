# What `cmake --install` puts under its prefix. The folders are always bin/ and lib/, as in the
# build, since weft finds its parts by those names.

include(CMakePackageConfigHelpers)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME weft)

set(installed_parts weft weft_capture weft_sqlite_extension)
if(WEFT_GUI)
  list(APPEND installed_parts weft-serve)
endif()
if(TARGET weft-view)
  list(APPEND installed_parts weft-view)
endif()
if(WEFT_HAS_MPI)
  list(APPEND installed_parts weft_mpi)
endif()
# They keep the paths to libraries outside the system's folders, such as a conda environment's.
# None links a library of this build, so the same paths serve before they are installed.
set_target_properties(${installed_parts} weft_shared PROPERTIES
  INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS ${installed_parts} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)

install(TARGETS weft_shared EXPORT weft LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY core/include/ kernels/include/ DESTINATION include)
install(EXPORT weft NAMESPACE weft:: FILE weft-targets.cmake DESTINATION lib/cmake/weft)
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/weft-config.cmake ${PROJECT_BINARY_DIR}/weft-config-version.cmake
        DESTINATION lib/cmake/weft)

install(FILES README.md CHANGELOG.md DESTINATION share/doc/weft)
install(DIRECTORY docs examples DESTINATION share/doc/weft USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE PATTERN build EXCLUDE)
install(FILES profiler/cli/completion/weft.bash
        DESTINATION share/bash-completion/completions RENAME weft)
# Debian's zsh reads site-functions only under /usr/local.
install(CODE [[
  set(zsh_folder site-functions)
  if(CMAKE_INSTALL_PREFIX STREQUAL "/usr" AND EXISTS /etc/debian_version)
    set(zsh_folder vendor-completions)
  endif()]])
install(FILES profiler/cli/completion/weft.zsh DESTINATION "share/zsh/\${zsh_folder}" RENAME _weft)
