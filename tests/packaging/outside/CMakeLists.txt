# A user's project. It takes weft from the git repository WEFT_URL, or else from an installation.
cmake_minimum_required(VERSION 3.22)
project(outside LANGUAGES CXX)

if(WEFT_URL)
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY ${WEFT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(weft)  # which calls add_subdirectory
else()
  find_package(weft 0.1 REQUIRED)
endif()
add_executable(outside ../../../examples/first_graph.cpp)
target_link_libraries(outside PRIVATE weft::weft)
