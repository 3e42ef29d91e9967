cmake_minimum_required(VERSION 3.22)
project(tensor_parallel_mlp LANGUAGES CXX)

find_package(weft 0.1 REQUIRED)

add_executable(mlp mlp.cpp)
target_link_libraries(mlp PRIVATE weft::core)
