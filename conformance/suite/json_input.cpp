#include "conformance/suite/json_input.h"

#include <algorithm>
#include <charconv>
#include <map>

#include <fmt/format.h>

#include "conformance/core/params.h"
#include "conformance/core/text.h"
#include "conformance/suite/limits.h"
#include "reports/files.h"

namespace cuinfer::harness {
namespace {

using JsonKind = JsonText::Kind;

constexpr int kInputFormatVersion = 1;

}  // namespace

JsonInput JsonInput::open(const std::string& path, std::vector<std::string> keys) {
  return parse(reports::read_file(path, kLargestInputFile), path, std::move(keys));
}

JsonInput JsonInput::parse(std::string text, const std::string& path,
                           std::vector<std::string> keys) {
  JsonInput root(std::make_shared<JsonText>(path, std::move(text)), 0);
  // A later version may have keys that this one lacks, and a missing version may be misspelt.
  const std::optional<JsonInput> version = root.find("format_version");
  if (version && version->positive_integer() != kInputFormatVersion) {
    version->fail(fmt::format("this program reads version {} only", kInputFormatVersion));
  }
  keys.insert(keys.begin(), {"$schema", "format_version"});
  root.allow_keys(keys);
  if (!version) {
    root.fail(fmt::format(R"("format_version" is missing; add "format_version": {})",
                          kInputFormatVersion));
  }
  if (const std::optional<JsonInput> schema = root.find("$schema")) schema->text();
  return root;
}

void JsonInput::require(bool holds, const char* shape) const {
  if (holds) return;
  const JsonKind kind = json_->kind(index_);
  fail(fmt::format("must be {}, not {}", shape,
                   kind == JsonKind::object   ? "an object"
                   : kind == JsonKind::list   ? "a list"
                   : kind == JsonKind::string ? "the string " + spelt_out(json_->scalar(index_))
                                              : json_->scalar(index_)));
}

std::vector<JsonText::Index> JsonInput::keys() const {
  require(json_->kind(index_) == JsonKind::object, "an object");
  std::vector<JsonText::Index> all;
  for (auto key = index_ + 1; key < json_->after(index_); key = json_->after(key + 1)) {
    all.push_back(key);
  }
  return all;
}

void JsonInput::allow_keys(const std::vector<std::string>& keys,
                           const std::function<std::string(const std::string&)>& advise) const {
  for (const JsonText::Index index : this->keys()) {
    const std::string key = json_->scalar(index);
    if (std::ranges::find(keys, lower_case(key)) != keys.end()) continue;
    const std::string advice = advise ? advise(key) : "";
    json_->fail(index,
                fmt::format("unknown key {}{}; the keys here are {}", spelt_out(key),
                            advice.empty() ? did_you_mean(key, keys) : advice, join(keys, ", ")));
  }
}

std::optional<JsonInput> JsonInput::find(std::string_view key) const {
  for (const JsonText::Index index : keys()) {
    if (equal_in_any_case(json_->scalar(index), key)) return JsonInput(json_, index + 1);
  }
  return std::nullopt;
}

JsonInput JsonInput::at(std::string_view key) const {
  const std::optional<JsonInput> member = find(key);
  if (!member) fail(fmt::format("\"{}\" is missing", key));
  return *member;
}

std::vector<std::pair<JsonInput, JsonInput>> JsonInput::members_of(std::string_view key) const {
  std::map<std::string, JsonText::Index> sorted;
  if (const std::optional<JsonInput> object = find(key)) {
    for (const JsonText::Index index : object->keys()) {
      sorted.emplace(lower_case(json_->scalar(index)), index);
    }
  }
  std::vector<std::pair<JsonInput, JsonInput>> members;
  members.reserve(sorted.size());
  for (const auto& [name, index] : sorted) {
    members.emplace_back(JsonInput(json_, index), JsonInput(json_, index + 1));
  }
  return members;
}

int64_t JsonInput::length() const {
  int64_t count = 0;
  for_each_item([&](const JsonInput&) { ++count; });
  return count;
}

void JsonInput::for_each_item(const std::function<void(const JsonInput&)>& visit) const {
  require(is_list(), "a list");
  JsonInput item(json_, index_ + 1);
  for (; item.index_ < json_->after(index_); item.index_ = json_->after(item.index_)) visit(item);
}

std::string JsonInput::text() const {
  require(json_->kind(index_) == JsonKind::string, "a string");
  return json_->scalar(index_);
}

int64_t JsonInput::integer_of(const char* shape) const {
  require(json_->kind(index_) == JsonKind::number, shape);
  return std::get<int64_t>(blame([&] { return parse_value(integer("it", {}, ""), scalar()); }));
}

int64_t JsonInput::positive_integer() const {
  constexpr const char* kShape = "a positive integer";
  const int64_t number = integer_of(kShape);
  require(number > 0, kShape);
  return number;
}

int64_t JsonInput::integer_within(int64_t least, int64_t most) const {
  const std::string shape = fmt::format("an integer from {} to {}", least, most);
  const int64_t number = integer_of(shape.c_str());
  require(number >= least && number <= most, shape.c_str());
  return number;
}

float JsonInput::real() const {
  require(json_->kind(index_) == JsonKind::number, "a number");
  const std::string digits = scalar();
  float number = 0;
  const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  require(parsed.ec == std::errc(), "a number that fp32 can hold");
  return number;
}

std::string JsonInput::scalar() const {
  const JsonKind kind = json_->kind(index_);
  require(kind == JsonKind::number || kind == JsonKind::string || kind == JsonKind::flag,
          "a number, a string, true or false");
  return json_->scalar(index_);
}

size_t JsonInput::choice(const std::string& name, const std::vector<std::string>& choices) const {
  const std::string word = text();
  return blame([&] { return parse_choice(name, choices, word); });
}

}  // namespace cuinfer::harness
