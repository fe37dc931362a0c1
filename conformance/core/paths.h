// Where the programs find their libraries and data: beside bin/, in a build folder and in a bundle.
#pragma once

#include <filesystem>

namespace cuinfer::harness {

std::filesystem::path library_folder();  // ../lib
std::filesystem::path data_folder();     // ../share/cuinfer
std::filesystem::path config_folder();   // ../share/cuinfer/configs

}  // namespace cuinfer::harness
