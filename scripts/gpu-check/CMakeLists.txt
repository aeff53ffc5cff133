# The CUDA and NCCL modules alone, against the library in the unpacked kit KIT.
cmake_minimum_required(VERSION 3.24)
project(weft_gpu_check LANGUAGES CXX)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)

find_package(CUDAToolkit 12.2 REQUIRED)
find_package(Threads REQUIRED)
include(GNUInstallDirs)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${KIT}/lib)

add_library(weft SHARED IMPORTED)
file(GLOB library ${KIT}/lib/libweft.so.*)
set_target_properties(weft PROPERTIES
  IMPORTED_LOCATION ${library} INTERFACE_INCLUDE_DIRECTORIES ${root}/include)
add_custom_target(weft_all)
include(${root}/src/cuda.cmake)
include(${root}/src/links/links.cmake)
