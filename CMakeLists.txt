cmake_minimum_required(VERSION 3.22)
project(weft VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "Expression graphs, automatic differentiation and neural translation")

option(WEFT_TOOLKIT "Build the translation toolkit and the weft program" ON)
option(WEFT_TESTS "Build the tests, the examples and the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_CUDA "Build the CUDA back end, if its toolkit is found" ON)
option(WEFT_MPI "Build the module for training under mpirun, if MPI is found" ON)
option(WEFT_PYTHON "Build the Python package, which needs nanobind" OFF)
option(WEFT_UNITY "Compile several files at a time" ON)
set(WEFT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
set(WEFT_SHARED_DIR "${PROJECT_SOURCE_DIR}/../shared" CACHE PATH "Golden files and corpus for tests")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
elseif(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2)  # the kernels are of no use without it
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# -O3 only lengthens the build: the kernels are vectorized by hand.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
# A fused multiply-add stands only where a kernel asks for one, so that a value does not depend on
# which loop computed it. ARM's char would be unsigned.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fsigned-char>")
if(WEFT_SANITIZE)
  add_compile_options(-fsanitize=${WEFT_SANITIZE} -fno-sanitize-recover=all -O1 -g1)
  add_link_options(-fsanitize=${WEFT_SANITIZE})
endif()

include(GNUInstallDirs)
include(cmake/dependencies.cmake)

# What `make build` leaves: the library, the program and the modules.
add_custom_target(weft_all)
add_subdirectory(src)
if(WEFT_CUDA)
  find_package(CUDAToolkit 12.2 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    include(src/cuda.cmake)
    add_dependencies(weft_all weft_cuda)
    install(TARGETS weft_cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT runtime OPTIONAL)
  endif()
endif()
include(src/links/links.cmake)
include(cmake/install.cmake)
if(WEFT_PYTHON)
  add_subdirectory(python)
endif()

if(WEFT_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
