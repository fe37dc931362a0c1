// The HTML report: one file that holds its data, style and scripts, and loads nothing.
#pragma once

#include <span>
#include <string>

#include "reports/results.h"

namespace cuinfer::reports {

std::string html_report(std::span<const Results> all);

// Throws as replace_file does.
void write_html(const std::string& path, const Results& results);

}  // namespace cuinfer::reports
