// Reading the user's model and text files. Every fault is a UsageError that names the file.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

namespace cuinfer::harness {

[[noreturn]] void reject_file(const std::filesystem::path& file, std::string_view reason);

std::ifstream open_input(const std::filesystem::path& file);
// The contents, less a UTF-8 byte-order mark.
std::string read_input(const std::filesystem::path& file);
// `text` came from `file`.
nlohmann::json parse_json_object(std::string_view text, const std::filesystem::path& file);

}  // namespace cuinfer::harness
