add_executable(weft placeholder.cpp)
