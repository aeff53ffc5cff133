weft_test(toolkit LIBRARIES engine_test_support)
add_dependencies(test_toolkit weft_cli)

add_test(NAME Example.images COMMAND ${scripts}/images.sh ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
foreach(model resnet minilm gpt2 t5)
  add_test(NAME Published.${model} COMMAND ${scripts}/published.sh ${PROJECT_BINARY_DIR} ${model})
  set_tests_properties(Published.${model} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK venv
    ENVIRONMENT WEFT_SHARED_DIR=${WEFT_SHARED_DIR})
endforeach()

set(slow Golden.*:*GoldenVariant*:Training.Learns*:Program.EveryLine*:Forms.Conversions*)
weft_gpu_test(strict strict_gpu 0 toolkit * ${slow})
weft_gpu_test(emulated emulated_gpu 0 toolkit ToolkitOnGpu.*:*TransformersFolder.Computes*:GoldenTraining.*)
weft_gpu_test(real "" 0 toolkit)
