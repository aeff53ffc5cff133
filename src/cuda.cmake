# The CUDA back end, as a module that the library loads when a graph asks for a GPU.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  # Machine code serves the later GPUs of its major version too. PTX serves those that are yet to
  # come, but only with a driver that is as new as the toolkit.
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
    list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)
  endif()
endif()
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
enable_language(CUDA)

file(GLOB cuda_sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/backend/cuda/*.cu)
# nvcc reads the headers anew for each file and architecture, which takes longer than the kernels.
# CMake's own unity builds know CUDA only from 3.31 on.
if(WEFT_UNITY)
  set(parts "")
  foreach(pattern "a" "[b-o]" "[p-z]")
    set(own ${cuda_sources})
    list(FILTER own INCLUDE REGEX "/${pattern}[^/]*$")
    list(TRANSFORM own REPLACE ".+" "#include \"\\0\"\n")
    list(JOIN own "" includes)
    list(LENGTH parts number)
    list(APPEND parts ${CMAKE_CURRENT_BINARY_DIR}/cuda_part_${number}.cu)
    file(CONFIGURE OUTPUT cuda_part_${number}.cu CONTENT "${includes}")
  endforeach()
  set(cuda_sources ${parts})
endif()
add_library(weft_cuda MODULE ${cuda_sources})
target_include_directories(weft_cuda PRIVATE ${CMAKE_CURRENT_LIST_DIR})
# CMake 3.25.1 does not know that nvcc has C++20.
if(NOT CMAKE_CUDA20_STANDARD_COMPILE_OPTION)
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
include(${CMAKE_CURRENT_LIST_DIR}/../cmake/nvrtc_headers.cmake)
weft_embed_nvrtc_headers(weft_cuda)
# A multiply-add is fused only where the source says fmaf. A program then has the same bits whether
# it is interpreted or compiled, and so has a kernel that is inlined in two places.
target_compile_options(weft_cuda PRIVATE --extended-lambda --expt-relaxed-constexpr --fmad=false
  --Werror cross-execution-space-call)
target_link_libraries(weft_cuda PRIVATE weft CUDA::cublasLt CUDA::nvrtc)
target_link_options(weft_cuda PRIVATE -Wl,--no-undefined)
set_target_properties(weft_cuda PROPERTIES CUDA_STANDARD 20
  INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON EXPORT_COMPILE_COMMANDS OFF)
