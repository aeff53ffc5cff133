# Two stand-ins for a GPU, loaded as the CUDA module is: its own source on emulated threads, and
# the strict device. The engine's tests run on both.
find_package(Boost REQUIRED COMPONENTS context)

file(GLOB cuda_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/backend/cuda/*.cu)
file(GLOB emulation_sources CONFIGURE_DEPENDS gpu/emulation/*.cpp)
set_source_files_properties(${cuda_sources} PROPERTIES LANGUAGE CXX)
set_source_files_properties(${emulation_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_library(emulated_gpu MODULE ${cuda_sources} ${emulation_sources})
target_include_directories(emulated_gpu BEFORE PRIVATE gpu/emulation ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(emulated_gpu PRIVATE weft Boost::context)
set_target_properties(emulated_gpu PROPERTIES UNITY_BUILD ${WEFT_UNITY} UNITY_BUILD_BATCH_SIZE 7)

add_library(strict_gpu MODULE gpu/strict/strict_device.cpp)
target_include_directories(strict_gpu PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(strict_gpu PRIVATE weft)

weft_test(gpu LIBRARIES engine_test_support)
