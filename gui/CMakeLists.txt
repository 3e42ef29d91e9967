weft_room(gui USES weft_source weft_export)
add_executable(weft-view placeholder.cpp)
