find_package(GTest REQUIRED)

# weft_test(NAME [LIBRARIES ...]) makes one GoogleTest program, test_NAME, of the folder NAME.
function(weft_test name)
  cmake_parse_arguments(TEST "" "" LIBRARIES ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${name}/*.cpp)
  add_executable(test_${name} ${sources})
  target_include_directories(test_${name} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(test_${name} PRIVATE WEFT_SHARED_DIR="${WEFT_SHARED_DIR}")
  # Tests spend their time in the library, so optimizing them only lengthens the build.
  target_compile_options(test_${name} PRIVATE -O0)
  set_target_properties(test_${name} PROPERTIES UNITY_BUILD ${WEFT_UNITY} UNITY_BUILD_BATCH_SIZE 8)
  target_link_libraries(test_${name} PRIVATE weft GTest::gtest_main ${TEST_LIBRARIES})
  gtest_discover_tests(test_${name} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES LABELS ${name})
endfunction()

include(engine.cmake)
include(gpu.cmake)
include(project.cmake)
if(WEFT_TOOLKIT)
  include(toolkit.cmake)
endif()
