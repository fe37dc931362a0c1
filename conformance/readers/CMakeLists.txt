# What tests the readers of users' files: JSON Schemas, seeded properties and a fuzzer.

add_executable(write_schemas schemas.cpp)
target_link_libraries(write_schemas PRIVATE cuinfer_harness nlohmann_json::nlohmann_json)
target_compile_options(write_schemas PRIVATE -O0)
set_target_properties(write_schemas PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_custom_target(update_schemas COMMAND write_schemas ${PROJECT_SOURCE_DIR}/configs/schemas)

add_test(NAME schemas_test COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/schemas_test.py
  $<TARGET_FILE:write_schemas> $<TARGET_FILE:conformance> $<TARGET_FILE:report>)
set_tests_properties(schemas_test PROPERTIES SKIP_RETURN_CODE 77)

cuinfer_add_test(readers_test SOURCES property_test.cpp reading.cpp samples.cpp
  LIBRARIES cuinfer_harness)
set_target_properties(readers_test PROPERTIES UNITY_BUILD ON)

find_program(CUINFER_CLANG clang++-19)
if(CUINFER_CLANG)
  execute_process(COMMAND ${CUINFER_CLANG} -print-resource-dir
    OUTPUT_VARIABLE clang_resources OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(GLOB libfuzzer ${clang_resources}/lib/*/libclang_rt.fuzzer*)
endif()
if(NOT libfuzzer)
  add_test(NAME fuzz_readers COMMAND sh -c
    [[echo "this test needs clang-19 and libclang-rt-19-dev"; [ -n "$CI" ] || exit 77; exit 1]])
  set_tests_properties(fuzz_readers PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()

# Only the readers are instrumented. The linker takes their copies here first, and all that they
# call from the ordinary libraries.
file(GLOB suite_sources CONFIGURE_DEPENDS ../suite/*.cpp)
list(FILTER suite_sources EXCLUDE REGEX "/select\\.cpp$")
add_executable(fuzz_readers fuzz_target.cpp reading.cpp ${suite_sources}
  ../core/npy.cpp ../core/op.cpp ../core/params.cpp ../core/text.cpp ../model/input_file.cpp
  ../model/calibration_file.cpp ../model/safetensors.cpp ${PROJECT_SOURCE_DIR}/reports/results_reader.cpp samples.cpp)
target_link_libraries(fuzz_readers PRIVATE cuinfer_harness nlohmann_json::nlohmann_json)
target_compile_options(fuzz_readers PRIVATE -O1)
target_compile_definitions(fuzz_readers PRIVATE _GLIBCXX_ASSERTIONS)
target_link_options(fuzz_readers PRIVATE LINKER:--allow-multiple-definition)
set(with_clang ${CMAKE_CURRENT_SOURCE_DIR}/with_clang.sh ${CUINFER_CLANG})
set_target_properties(fuzz_readers PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
  CXX_COMPILER_LAUNCHER "${with_clang}" CXX_LINKER_LAUNCHER "${with_clang}"
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

set(fuzz_folder ${PROJECT_BINARY_DIR}/fuzz)
file(MAKE_DIRECTORY ${fuzz_folder})
add_test(NAME fuzz_readers WORKING_DIRECTORY ${fuzz_folder}
  COMMAND fuzz_readers -seed=1 -max_total_time=10 -max_len=4096 -timeout=20 -malloc_limit_mb=64
    -verbosity=0 -print_final_stats=1 corpus)
