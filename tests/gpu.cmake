# Two stand-ins for a GPU, loaded as the CUDA module is: its own source on emulated threads, and
# the strict device, which is faster and also notices a kernel that is given the host's memory.
find_package(Boost REQUIRED COMPONENTS context)

file(GLOB cuda_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/backend/cuda/*.cu)
file(GLOB emulation_sources CONFIGURE_DEPENDS gpu/emulation/*.cpp ${PROJECT_SOURCE_DIR}/src/links/nccl.cpp)
set_source_files_properties(${cuda_sources} PROPERTIES LANGUAGE CXX)
set_source_files_properties(${emulation_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_library(emulated_gpu MODULE ${cuda_sources} ${emulation_sources})
target_include_directories(emulated_gpu BEFORE PRIVATE gpu/emulation ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(emulated_gpu PRIVATE weft Boost::context)
# nvcc is told to fuse no multiply-add, and has no rule against aliasing that a kernel would notice.
set(as_nvcc -ffp-contract=off -fno-strict-aliasing -Wno-unknown-pragmas)
target_compile_options(emulated_gpu PRIVATE ${as_nvcc})
include(${PROJECT_SOURCE_DIR}/cmake/nvrtc_headers.cmake)
weft_embed_nvrtc_headers(emulated_gpu)
# A compiled program has its own copies of the inline functions, as it may define them otherwise.
string(JOIN " " host_compiler ${CMAKE_CXX_COMPILER} -std=c++20 -w -shared -fPIC -Wl,-Bsymbolic-functions ${as_nvcc}
  "-I'${CMAKE_CURRENT_SOURCE_DIR}/gpu/emulation'" "-I'${PROJECT_SOURCE_DIR}/src'" "-I'${PROJECT_SOURCE_DIR}/include'")
set_property(SOURCE gpu/emulation/compiler.cpp PROPERTY COMPILE_DEFINITIONS
  "WEFT_HOST_COMPILER=\"${host_compiler}\"" "WEFT_NVRTC_FILE=\"$<$<BOOL:${CUDA_nvrtc_LIBRARY}>:${CUDA_nvrtc_LIBRARY}>\"")
file(STRINGS /proc/cpuinfo has_fma REGEX " fma .* avx2 " LIMIT_COUNT 1)
if(has_fma)
  target_compile_options(emulated_gpu PRIVATE -mavx2 -mfma)
endif()
set_target_properties(emulated_gpu PROPERTIES UNITY_BUILD ${WEFT_UNITY})

add_library(strict_gpu MODULE gpu/strict/strict_device.cpp)
target_include_directories(strict_gpu PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(strict_gpu PRIVATE weft)

weft_test(gpu LIBRARIES engine_test_support)
target_include_directories(test_gpu PRIVATE ${PROJECT_SOURCE_DIR}/src)

# weft_gpu_test(NAME MODULE GPU SUITE [PATTERNS [PATTERNS TO LEAVE OUT]])
function(weft_gpu_test name module gpu suite)
  add_test(NAME Gpu.${name}.${suite}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scripts/on_gpu.sh $<TARGET_FILE:test_${suite}> ${gpu} ${ARGN})
  set_tests_properties(Gpu.${name}.${suite} PROPERTIES LABELS ${name} COST 100)
  if(module)
    set_tests_properties(Gpu.${name}.${suite} PROPERTIES ENVIRONMENT WEFT_GPU_MODULE=$<TARGET_FILE:${module}>)
  else()
    set_tests_properties(Gpu.${name}.${suite} PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endfunction()

# The first runs on the CPU in any case, and the second meets no other kernels than the rest.
set(slow DifferentiableCases.GradientsMatch*:CaseTable.ThreadsChange*)
# Under a sanitizer these take minutes, and they too launch only kernels that the rest do.
if(WEFT_SANITIZE)
  string(APPEND slow :CaseTable.GradientsAdd*:RandomGraphs.*:DeepGraph.*)
endif()
weft_gpu_test(emulated emulated_gpu 0 gpu)
weft_gpu_test(emulated emulated_gpu 0 operators * ${slow})
weft_gpu_test(turing emulated_gpu 1 gpu)
weft_gpu_test(turing emulated_gpu 1 operators Gemm.*:Bfloat16Products.*:Weights.*)
weft_gpu_test(strict strict_gpu 0 gpu)
weft_gpu_test(emulated emulated_gpu 0 graph * ${slow})
foreach(suite gpu operators graph)
  weft_gpu_test(real "" 0 ${suite})
endforeach()
