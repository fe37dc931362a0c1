// JSON that a person wrote, read so that every error names the file and the place.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "conformance/core/errors.h"
#include "conformance/suite/json_text.h"

namespace cuinfer::harness {

// A value or a key in a file. Keys match in any letter case. Every function throws UsageError for a
// value of another shape.
class JsonInput {
 public:
  // Reads an object with "format_version": 1, which may also have "$schema" and these keys.
  static JsonInput open(const std::string& path, std::vector<std::string> keys);
  // The same, for `text` that came from `path`.
  static JsonInput parse(std::string text, const std::string& path, std::vector<std::string> keys);

  // Any other key is an error, of which `advise` may say more.
  void allow_keys(const std::vector<std::string>& keys,
                  const std::function<std::string(const std::string& key)>& advise = {}) const;
  JsonInput at(std::string_view key) const;
  std::optional<JsonInput> find(std::string_view key) const;
  // Of an optional object, keys with their values, in the order of the keys in lower case.
  std::vector<std::pair<JsonInput, JsonInput>> members_of(std::string_view key) const;

  bool is_list() const { return json_->kind(index_) == JsonText::Kind::list; }
  int64_t length() const;
  void for_each_item(const std::function<void(const JsonInput&)>& visit) const;

  std::string text() const;
  int64_t positive_integer() const;
  int64_t integer_within(int64_t least, int64_t most) const;
  float real() const;          // finite
  std::string scalar() const;  // a string, number or boolean, as a case would spell it
  // The index of this word among the choices for `name`.
  size_t choice(const std::string& name, const std::vector<std::string>& choices) const;

  [[noreturn]] void fail(const std::string& cause) const { json_->fail(index_, cause); }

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
  JsonInput(std::shared_ptr<const JsonText> json, JsonText::Index index)
      : json_(std::move(json)), index_(index) {}

  std::vector<JsonText::Index> keys() const;
  int64_t integer_of(const char* shape) const;
  void require(bool holds, const char* shape) const;

  std::shared_ptr<const JsonText> json_;
  JsonText::Index index_;
};

}  // namespace cuinfer::harness
