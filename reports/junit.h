// JUnit XML, which CI services show as a list of tests.
#pragma once

#include <span>
#include <string>

#include "reports/results.h"

namespace cuinfer::reports {

// A <testsuite> for each of `all`. It holds a failure or an error unless the verdict is a pass.
std::string junit_xml(std::span<const Results> all);

// Throws as replace_file does.
void write_junit(const std::string& path, const Results& results);

}  // namespace cuinfer::reports
