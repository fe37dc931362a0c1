add_library(perf_idle_library MODULE idle_library.c)
set_target_properties(perf_idle_library PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
cuinfer_add_test(perf_test SOURCES ${test_sources}
  LIBRARIES cuinfer_perf DEPENDS perf perf_idle_library cuinfer_emulated)
target_compile_definitions(perf_test PRIVATE IDLE_LIBRARY="$<TARGET_FILE:perf_idle_library>")
set_target_properties(perf_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# On a machine with a GPU this is the whole suite, and must have the card to itself.
add_test(NAME perf_bert_int8 COMMAND perf --suite bert_int8)
set_tests_properties(perf_bert_int8 PROPERTIES RUN_SERIAL ON)
