// Small helpers for files and messages.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cuinfer::harness {

// A whole file. Throws UsageError, with the path and the cause.
std::string read_file(const std::string& path);

// One word for a POSIX shell, quoted only if it has to be.
std::string shell_quote(std::string_view word);

// Such as "1.5 GiB".
std::string format_bytes(int64_t bytes);

}  // namespace cuinfer::harness
