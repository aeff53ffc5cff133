# Tests of the engine's inside, and of how the project is put together.

weft_test(internals LIBRARIES engine_test_support)
target_include_directories(test_internals PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(test_internals PRIVATE
  WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}" $<$<BOOL:${WEFT_TOOLKIT}>:WEFT_HAS_TOOLKIT>)

add_executable(test_threads threads/thread_pool_test.cpp
  ${PROJECT_SOURCE_DIR}/src/core/thread_pool.cpp ${PROJECT_SOURCE_DIR}/src/core/error.cpp)
target_include_directories(test_threads PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(test_threads PRIVATE fmt::fmt GTest::gtest_main Threads::Threads)
gtest_discover_tests(test_threads DISCOVERY_MODE PRE_TEST)

set(scripts ${CMAKE_CURRENT_SOURCE_DIR}/scripts)
add_test(NAME Project.LayersIncludeOnlyThoseBelow COMMAND ${scripts}/layers.sh)
add_test(NAME Project.KernelsShareNoSymbols
  COMMAND ${scripts}/kernel_symbols.sh $<TARGET_OBJECTS:weft_backend> COMMAND_EXPAND_LISTS)

find_program(QEMU qemu-x86_64)
add_test(NAME Project.RunsOnACpuWithoutAvx COMMAND ${QEMU} -cpu Nehalem $<TARGET_FILE:example_custom_operator>)
if(NOT QEMU)
  set_tests_properties(Project.RunsOnACpuWithoutAvx PROPERTIES DISABLED ON)
endif()
