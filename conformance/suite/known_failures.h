// The file that --expect names.
#pragma once

#include <map>
#include <string>

namespace cuinfer::harness {

using KnownFailures = std::map<std::string, std::string>;  // the reason, by case id

// The entries that hold on this back end. Throws UsageError with the file, place and cause.
KnownFailures read_known_failures(const std::string& path, const std::string& backend);

}  // namespace cuinfer::harness
