# cuinfer_model takes a Hugging Face folder to the fused encoder's description. It needs no back end.

find_path(CUINFER_UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
find_library(CUINFER_UTF8PROC_LIBRARY utf8proc REQUIRED)

set(model_readers model/folder.cpp model/input_file.cpp model/safetensors.cpp)
set(model_calibration model/calibration.cpp model/steps.cpp)
set(model_sources ${model_readers} ${model_calibration} model/calibrated_model.cpp
  model/calibration_file.cpp model/text.cpp model/tokenizer.cpp
  # What those need of the harness, which takes them from here.
  core/host.cpp core/parallel.cpp core/params.cpp core/paths.cpp suite/json_input.cpp suite/json_text.cpp)

add_library(cuinfer_model STATIC ${model_sources})
target_include_directories(cuinfer_model SYSTEM PRIVATE ${CUINFER_UTF8PROC_INCLUDE_DIR})
target_link_libraries(cuinfer_model
  PUBLIC cuinfer_harness_options cuinfer_headers cuinfer_reference cuinfer_reports
  PRIVATE ${CUINFER_UTF8PROC_LIBRARY} Eigen3::Eigen nlohmann_json::nlohmann_json)

# So that json.hpp and Eigen are each compiled once.
set_target_properties(cuinfer_model PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${model_readers} PROPERTIES UNITY_GROUP model_readers)
set_source_files_properties(${model_calibration} PROPERTIES UNITY_GROUP model_calibration)
