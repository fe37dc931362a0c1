add_library(cuinfer_reports STATIC files.cpp results.cpp timing_groups.cpp verdict.cpp)
target_link_libraries(cuinfer_reports PUBLIC cuinfer_harness_options PRIVATE nlohmann_json::nlohmann_json)
