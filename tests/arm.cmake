# The operators' tests under emulation, in two shards. What is left out meets no other kernels than
# the rest.
set(slow DifferentiableCases.*:CaseTable.GradientsAdd*:CaseTable.ThreadsChange*)
foreach(shard 0 1)
  add_test(NAME Arm.operators.${shard} COMMAND test_operators --gtest_filter=-${slow})
  set_tests_properties(Arm.operators.${shard} PROPERTIES LABELS arm
    ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=${shard}")
endforeach()
