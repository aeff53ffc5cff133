# The tests that are written in Python.
foreach(model resnet minilm gpt2 t5)
  add_test(NAME Published.${model} COMMAND ${Python_EXECUTABLE}
    ${CMAKE_CURRENT_SOURCE_DIR}/pytorch/check_published.py ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${model})
  set_tests_properties(Published.${model} PROPERTIES SKIP_RETURN_CODE 77
    ENVIRONMENT WEFT_SHARED_DIR=${WEFT_SHARED_DIR})
endforeach()

add_custom_target(pytest_needs ALL)
add_dependencies(pytest_needs python_package)
foreach(suite python docs packaging server gpu)
  add_test(NAME Pytest.${suite} COMMAND ${Python_EXECUTABLE} -m pytest -q -rs -p no:cacheprovider
    ${CMAKE_CURRENT_SOURCE_DIR}/${suite})
  set_tests_properties(Pytest.${suite} PROPERTIES COST 1000 TIMEOUT 1200
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/site;WEFT_BUILD_DIR=${PROJECT_BINARY_DIR}")
endforeach()
