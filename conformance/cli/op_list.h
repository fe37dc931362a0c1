// --list-ops.
#pragma once

#include <string>
#include <vector>

namespace cuinfer::harness {

// Each op with its own parameters, then those that all have. With `filters`, only the ops whose
// name or family holds one of them. Throws UsageError if that leaves none.
std::string describe_ops(const std::vector<std::string>& filters);

}  // namespace cuinfer::harness
