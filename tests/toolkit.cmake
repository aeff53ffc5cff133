weft_test(toolkit LIBRARIES engine_test_support)
add_dependencies(test_toolkit weft_cli)

target_compile_definitions(test_toolkit PRIVATE WEFT_PYTORCH_DIR="${CMAKE_CURRENT_SOURCE_DIR}/pytorch")
add_test(NAME Example.images COMMAND ${scripts}/images.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
foreach(model resnet minilm gpt2 t5)
  add_test(NAME Published.${model} COMMAND ${scripts}/published.sh ${PROJECT_BINARY_DIR} ${model})
  set_tests_properties(Published.${model} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK venv
    ENVIRONMENT WEFT_SHARED_DIR=${WEFT_SHARED_DIR})
endforeach()
