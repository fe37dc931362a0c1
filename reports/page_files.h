// The files of reports/page, which embed_page.cmake compiles in.
#pragma once

#include <string_view>

namespace cuinfer::reports {

extern const std::string_view kPageHtml;
extern const std::string_view kPageStyle;
extern const std::string_view kPageScript;

}  // namespace cuinfer::reports
