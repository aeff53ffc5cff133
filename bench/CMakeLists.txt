add_executable(bench_train train.cpp)
target_link_libraries(bench_train PRIVATE weft)

add_executable(bench_gemm gemm.cpp peak.cpp)
target_link_libraries(bench_gemm PRIVATE weft Threads::Threads)
add_executable(bench_weights weights.cpp peak.cpp)
target_link_libraries(bench_weights PRIVATE weft Threads::Threads)
add_executable(bench_limit limit.cpp peak.cpp)
target_link_libraries(bench_limit PRIVATE weft Threads::Threads)
set_source_files_properties(peak.cpp PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast")

add_executable(bench_graphs graphs.cpp graph_models.cpp)
target_link_libraries(bench_graphs PRIVATE weft)

add_executable(bench_published published.cpp)
target_link_libraries(bench_published PRIVATE weft)

add_executable(bench_translate translate.cpp)
target_link_libraries(bench_translate PRIVATE weft)

add_executable(bench_generate generate.cpp)
target_link_libraries(bench_generate PRIVATE weft)

add_custom_target(benchmarks DEPENDS
  bench_translate bench_weights bench_published bench_train bench_gemm bench_graphs bench_limit)
add_dependencies(benchmarks weft_all)
if(WEFT_PYTHON)
  add_dependencies(benchmarks python_package)
endif()

# What scripts/gpu-check/pack takes.
if(WEFT_TOOLKIT)
  add_custom_target(gpu_kit DEPENDS
    weft_cli bench_train bench_translate bench_generate
    test_gpu test_operators test_graph test_toolkit strict_gpu)
endif()
