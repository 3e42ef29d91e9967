pkg_check_modules(gui_libraries IMPORTED_TARGET imgui stb glfw3 egl gl freetype2 fontconfig)
if(NOT gui_libraries_FOUND)
  message(FATAL_ERROR "weft-view needs Dear ImGui, stb, GLFW, EGL, OpenGL, FreeType and Fontconfig. "
                      "Run scripts/setup, or configure with -DWEFT_GUI=OFF.")
endif()
weft_room(gui FOLDERS state draw panels platform
  USES weft_source weft_export PRIVATE PkgConfig::gui_libraries ${CMAKE_DL_LIBS})

add_executable(weft-view main.cpp)
target_link_libraries(weft-view PRIVATE weft_gui)
