// Small helpers for text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cuinfer::harness {

// The parts between any of `separators`, without empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

// Puts `prefix` before each line.
std::string indent(std::string_view text, std::string_view prefix);

// One word for a POSIX shell, quoted only if it has to be.
std::string shell_quote(std::string_view word);

// Such as "1.5 GiB".
std::string format_bytes(int64_t bytes);

}  // namespace cuinfer::harness
