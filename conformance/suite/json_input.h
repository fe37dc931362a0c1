// JSON that a person wrote, read so that every error names the file and the place.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "conformance/core/errors.h"

namespace cuinfer::harness {

// A value in a file. Every function throws UsageError for a value of another shape.
class JsonInput {
 public:
  // Reads an object with "format_version": 1. A repeated key is an error.
  static JsonInput open(const std::string& path);

  // Any other key is an error.
  void allow_keys(const std::vector<std::string>& keys) const;
  JsonInput at(const std::string& key) const;
  std::optional<JsonInput> find(const std::string& key) const;
  std::string text_or(const std::string& key, const std::string& fallback) const;

  // Of an optional key; empty if it is not there.
  std::vector<JsonInput> items_of(const std::string& key) const;
  std::vector<std::pair<std::string, JsonInput>> members_of(
      const std::string& key) const;  // sorted

  std::vector<JsonInput> items() const;
  std::string text() const;
  int64_t positive_integer() const;
  std::string scalar() const;  // a string, number or boolean, as a case would spell it

  [[noreturn]] void fail(const std::string& cause) const;

  // Returns action(), and gives this value's place to a UsageError from it.
  template <typename Action>
  auto blame(const Action& action) const {
    try {
      return action();
    } catch (const UsageError& error) {
      fail(error.what());
    }
  }

 private:
  JsonInput child(const nlohmann::json& value, const std::string& step) const;
  void require(bool holds, const char* shape) const;

  std::shared_ptr<const nlohmann::json> value_;  // owns the whole document
  std::string file_;
  std::string place_;  // such as "cases[2].sweep.tokens[0]"
};

}  // namespace cuinfer::harness
