# The CUDA back end, as a module that the library loads when a graph asks for a GPU.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  # The driver compiles the first one's PTX for every other GPU, once.
  set(CMAKE_CUDA_ARCHITECTURES 75 90-real)
endif()
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
enable_language(CUDA)

file(GLOB cuda_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/backend/cuda/*.cu)
add_library(weft_cuda MODULE ${cuda_sources})
target_include_directories(weft_cuda PRIVATE ${CMAKE_CURRENT_LIST_DIR})
# CMake 3.25.1 does not know that nvcc has C++20.
if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
target_compile_options(weft_cuda PRIVATE --extended-lambda --expt-relaxed-constexpr
  --Werror cross-execution-space-call)
target_link_libraries(weft_cuda PRIVATE weft CUDA::cublasLt)
target_link_options(weft_cuda PRIVATE -Wl,--no-undefined)
set_target_properties(weft_cuda PROPERTIES CUDA_STANDARD 20
  INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON EXPORT_COMPILE_COMMANDS OFF)
