#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>

namespace cuinfer::perf {

inline void expect_text(const std::string& text, std::initializer_list<std::string> parts) {
  for (const std::string& part : parts) {
    EXPECT_NE(text.find(part), std::string::npos) << "no '" << part << "' in:\n" << text;
  }
}

}  // namespace cuinfer::perf
