// The results file: JSON with a format version, one case a line. docs/reports.md describes it.
#pragma once

#include <string>
#include <string_view>

#include "reports/results.h"

namespace cuinfer::reports {

inline constexpr int kFormatVersion = 1;

// Measurements keep six digits; a wrong element's values and all counts keep every digit.
std::string results_json(const Results& results);

// Throws UsageError, naming `source` and the place, for a damaged file or a newer format.
Results parse_results(std::string_view text, const std::string& source);

// These throw as the functions of files.h do.
Results read_results(const std::string& path);
void write_results(const std::string& path, const Results& results);

}  // namespace cuinfer::reports
