if(CUINFER_BUILD_CUDA)
  add_executable(embed embed.cpp)
  target_link_libraries(embed PRIVATE cuinfer_model cuinfer CUDA::cudart_static)
endif()

if(NOT CUINFER_BUILD_TESTS)
  return()
endif()

# The same program on the emulator. In build/tests it finds configs/ as one in build/bin does.
add_executable(embed_emulated embed.cpp tests/host_runtime.cpp)
target_link_libraries(embed_emulated PRIVATE cuinfer_model cuinfer_emulated)
set_target_properties(embed_emulated PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

cuinfer_add_test(embed_test SOURCES tests/embed_test.cpp ../conformance/model/tests/tiny_model.cpp
  LIBRARIES cuinfer_harness DEPENDS embed_emulated conformance)
target_compile_definitions(embed_test PRIVATE EMBED="$<TARGET_FILE:embed_emulated>"
  CONFORMANCE="$<TARGET_FILE:conformance>" PLAIN_LIBRARY="")
