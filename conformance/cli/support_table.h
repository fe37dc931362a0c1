// What a library given with --library does not offer.
#pragma once

#include <string>

#include "reports/results.h"

namespace cuinfer::harness {

// A row for each op and types with unsupported or missing cases. Empty if there are none.
std::string support_table(const reports::Results& results);

}  // namespace cuinfer::harness
