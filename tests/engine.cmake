# An object library, so that the environment it registers is linked into every program. Unlike
# the tests it is optimized: its loops make and compare millions of numbers.
add_library(engine_test_support OBJECT
  support/checks.cpp support/environment.cpp support/files.cpp support/graphs.cpp)
target_include_directories(engine_test_support PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(engine_test_support PRIVATE
  WEFT_SHARED_DIR="${WEFT_SHARED_DIR}" WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(engine_test_support PUBLIC weft GTest::gtest)
set_target_properties(engine_test_support PROPERTIES UNITY_BUILD ${WEFT_UNITY})

foreach(suite io operators graph)
  weft_test(${suite} LIBRARIES engine_test_support nlohmann_json::nlohmann_json)
endforeach()

# The tests of damaged files make their archives with libzip.
target_link_libraries(test_io PRIVATE PkgConfig::ZIP)
