# What `conformance --model` adds to the harness: Unicode tables for the tokeniser, and JSON.

find_path(CUINFER_UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
find_library(CUINFER_UTF8PROC_LIBRARY utf8proc REQUIRED)
target_include_directories(cuinfer_harness SYSTEM PRIVATE ${CUINFER_UTF8PROC_INCLUDE_DIR})
target_link_libraries(cuinfer_harness PRIVATE
  ${CUINFER_UTF8PROC_LIBRARY} nlohmann_json::nlohmann_json)

# The readers are one translation unit, so that json.hpp is compiled once for them.
set_source_files_properties(model/folder.cpp model/input_file.cpp model/safetensors.cpp
  PROPERTIES UNITY_GROUP model_readers)
