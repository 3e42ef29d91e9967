# The page is one response, compiled in: index.html with the scripts in place of @SCRIPTS@.
set(scripts page/paint.js page/input.js page/socket.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/index.html ${scripts})
set(SCRIPTS "")
foreach(script IN LISTS scripts)
  file(READ ${script} text)
  string(APPEND SCRIPTS "${text}")
endforeach()
file(READ page/index.html html)
string(CONFIGURE "${html}" html @ONLY)
file(CONFIGURE OUTPUT page.inc CONTENT "R\"page(@html@)page\"" @ONLY)

weft_room(serve FOLDERS parse USES weft_gui PRIVATE ${imgui_target} PkgConfig::websockets)
target_include_directories(weft_serve PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

add_executable(weft-serve main.cpp)
# Debian's Dear ImGui is static and uses FreeType, which must therefore come after it.
target_link_libraries(weft-serve PRIVATE weft_serve ${imgui_target})
