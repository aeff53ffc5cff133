# An outside project, built against an installed weft by ../scripts/install.sh.
cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES CXX)

find_package(weft REQUIRED)
add_executable(outside ../../examples/first_graph.cpp)
target_link_libraries(outside PRIVATE weft::weft)
