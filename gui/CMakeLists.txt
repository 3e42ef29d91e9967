pkg_check_modules(font_libraries IMPORTED_TARGET freetype2 fontconfig)
pkg_check_modules(websockets IMPORTED_TARGET libwebsockets)

# Debian describes Dear ImGui to pkg-config, and conda-forge to CMake.
pkg_check_modules(imgui QUIET IMPORTED_TARGET imgui)
if(imgui_FOUND)
  set(imgui_target PkgConfig::imgui)
else()
  find_package(imgui CONFIG QUIET)
  set(imgui_target imgui::imgui)
endif()

if(NOT font_libraries_FOUND OR NOT websockets_FOUND OR NOT TARGET ${imgui_target})
  message(FATAL_ERROR "The viewer needs Dear ImGui, FreeType, Fontconfig and libwebsockets. "
                      "Run scripts/setup, or configure with -DWEFT_GUI=OFF.")
endif()
find_package(CLI11 REQUIRED)
weft_room(gui FOLDERS state state/session state/causes state/map state/dialogs state/served draw panels
  USES weft_source weft_export
  PRIVATE CLI11::CLI11 ${imgui_target} PkgConfig::font_libraries)
# CLI11 takes far longer to optimise than to run.
set_source_files_properties(options.cpp PROPERTIES COMPILE_OPTIONS -O0)

# weft-serve is a program of its own, so that it starts where there are no graphics libraries.
add_subdirectory(serve)

if(WEFT_WINDOW)
  pkg_check_modules(window_libraries IMPORTED_TARGET glfw3 egl gl)
  if(NOT window_libraries_FOUND)
    message(FATAL_ERROR "weft-view needs GLFW, EGL and OpenGL. "
                        "Run scripts/setup, or configure with -DWEFT_WINDOW=OFF.")
  endif()
  file(GLOB window_sources CONFIGURE_DEPENDS platform/*.cpp)
  add_executable(weft-view ${window_sources})
  target_link_libraries(weft-view
    PRIVATE weft_gui ${imgui_target} PkgConfig::window_libraries ${CMAKE_DL_LIBS})
endif()
