set(examples first_graph custom_operator)
if(WEFT_TOOLKIT)
  list(APPEND examples classifier recurrent)
  add_subdirectory(demo)
endif()

# Each example checks its own result, so running it is a test.
foreach(name ${examples})
  add_executable(example_${name} ${name}.cpp)
  target_link_libraries(example_${name} PRIVATE weft)
  add_test(NAME Example.${name} COMMAND example_${name})
endforeach()

# These take files, or mpirun; tests/toolkit.cmake runs them.
if(WEFT_TOOLKIT)
  foreach(source draw_shapes images data_parallel published/resnet published/minilm published/gpt2)
    get_filename_component(name ${source} NAME)
    add_executable(example_${name} ${source}.cpp)
    target_link_libraries(example_${name} PRIVATE weft)
  endforeach()
endif()
