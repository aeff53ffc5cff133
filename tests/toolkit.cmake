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

if(TARGET weft_mpi)
  add_executable(own_mpi support/own_mpi.cpp)
  target_link_libraries(own_mpi PRIVATE weft MPI::MPI_CXX)
  add_dependencies(test_training own_mpi)
endif()
# The MPI module once more, for MPICH. The library finds it beside a link to itself.
pkg_check_modules(MPICH QUIET IMPORTED_TARGET mpich)
if(MPICH_FOUND)
  add_library(mpich_module MODULE ${PROJECT_SOURCE_DIR}/src/links/mpi.cpp)
  target_include_directories(mpich_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(mpich_module PRIVATE MPICH_SKIP_MPICXX)
  target_link_libraries(mpich_module PRIVATE weft Threads::Threads PkgConfig::MPICH)
  set_target_properties(mpich_module PROPERTIES
    OUTPUT_NAME weft_mpi LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/mpich)
  add_custom_command(TARGET mpich_module POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E create_symlink $<TARGET_SONAME_FILE:weft> $<TARGET_FILE_DIR:mpich_module>/libweft.so)
  add_dependencies(test_training mpich_module)
endif()

add_test(NAME Example.images COMMAND ${scripts}/images.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
if(WEFT_PYTHON)
  include(python.cmake)
endif()

# On the emulation these take long, and they launch only kernels that the rest do.
set(slow Golden.*:*GoldenVariant*:Training.Learns*:Program.EveryLine*:Forms.Conversions*)
weft_gpu_test(emulated emulated_gpu 0 toolkit * ${slow})
weft_gpu_test(strict strict_gpu 0 toolkit ToolkitOnGpu.*:*TransformersFolder.Computes*)
weft_gpu_test(real "" 0 toolkit)
weft_gpu_test(strict strict_gpu 0 training *Objective.Guidance*:Weighting.AWeight*:Validation.ChangesNoBit*)
