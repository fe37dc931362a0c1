// What the tests of the runner share.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>

#include "conformance/core/errors.h"
#include "reports/files.h"

#define EXPECT_HOLDS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)
#define EXPECT_LACKS(text, part) EXPECT_PRED_FORMAT2(testing::IsNotSubstring, part, text)

namespace cuinfer::harness {

// The message of the UsageError that `action` must throw.
template <typename Action>
std::string usage_error_of(const Action& action) {
  try {
    action();
  } catch (const UsageError& error) {
    return error.what();
  }
  ADD_FAILURE() << "it was accepted";
  return {};
}

// Gives each test an empty folder.
class FolderTest : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }

  std::string write(const std::string& name, const std::string& text) const {
    reports::replace_file(path(name), text);
    return path(name);
  }

  // `groups` is what stands inside "cases": [...].
  std::string write_suite(const std::string& groups) const {
    return write("suite.json", R"({"format_version": 1, "cases": [)" + groups + "]}");
  }

  std::string write_known_failures(const std::string& entries) const {
    return write("known.json", R"({"format_version": 1, "known_failures": [)" + entries + "]}");
  }

 private:
  std::string folder_ = testing::TempDir() + "conformance-XXXXXX";
};

}  // namespace cuinfer::harness
