pkg_check_modules(gui_libraries IMPORTED_TARGET glfw3 egl gl freetype2 fontconfig)

# Debian describes Dear ImGui to pkg-config, and conda-forge to CMake.
pkg_check_modules(imgui QUIET IMPORTED_TARGET imgui)
if(imgui_FOUND)
  set(imgui_target PkgConfig::imgui)
else()
  find_package(imgui CONFIG QUIET)
  set(imgui_target imgui::imgui)
endif()

if(NOT gui_libraries_FOUND OR NOT TARGET ${imgui_target})
  message(FATAL_ERROR "weft-view needs Dear ImGui, GLFW, EGL, OpenGL, FreeType and Fontconfig. "
                      "Run scripts/setup, or configure with -DWEFT_GUI=OFF.")
endif()
find_package(CLI11 REQUIRED)
weft_room(gui FOLDERS state state/session state/causes state/dialogs draw panels platform
  USES weft_source weft_export
  PRIVATE CLI11::CLI11 ${imgui_target} PkgConfig::gui_libraries ${CMAKE_DL_LIBS})
# CLI11 takes far longer to optimise than to run.
set_source_files_properties(options.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(weft-view main.cpp)
target_link_libraries(weft-view PRIVATE weft_gui)
