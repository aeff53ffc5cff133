add_library(toolkit_test_support OBJECT support/fixture.cpp)
target_include_directories(toolkit_test_support PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(toolkit_test_support PRIVATE -O0)
target_link_libraries(toolkit_test_support PUBLIC weft GTest::gtest)
add_dependencies(toolkit_test_support weft_all)
# The scheduler has a program of its own, which is quick to build with ThreadSanitizer.
foreach(suite toolkit scheduler training documents prose)
  weft_test(${suite} LIBRARIES engine_test_support toolkit_test_support nlohmann_json::nlohmann_json)
  target_include_directories(test_${suite} PRIVATE ${PROJECT_SOURCE_DIR}/src/nmt)
endforeach()
target_link_libraries(test_training PRIVATE weft_server)  # for the fuzzer's findings
add_library(killer MODULE support/killer.cpp)
add_dependencies(test_training killer emulated_gpu example_data_parallel)

add_test(NAME Example.images COMMAND ${scripts}/images.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
if(WEFT_PYTHON)
  include(python.cmake)
endif()

set(slow Golden.*:*GoldenVariant*:Training.Learns*:Program.EveryLine*:Forms.Conversions*)
weft_gpu_test(strict strict_gpu 0 toolkit * ${slow})
weft_gpu_test(emulated emulated_gpu 0 toolkit ToolkitOnGpu.*:*TransformersFolder.Computes*:GoldenTraining.*)
weft_gpu_test(real "" 0 toolkit)
weft_gpu_test(strict strict_gpu 0 training *Objective.Guidance*:Weighting.AWeight*:Validation.ChangesNoBit*)
