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

// A word of the user's for an error message: in double quotes, with every byte but printable ASCII
// as \xNN, so that a no-break space does not pass for a space.
std::string spelt_out(std::string_view word);

// One word for a POSIX shell, quoted only if it has to be.
std::string shell_quote(std::string_view word);

// Such as "1.5 GiB".
std::string format_bytes(int64_t bytes);

}  // namespace cuinfer::harness
