weft_test(toolkit LIBRARIES engine_test_support)
target_compile_definitions(test_toolkit PRIVATE WEFT_PROGRAM="$<TARGET_FILE:weft_cli>")
add_dependencies(test_toolkit weft_cli)
