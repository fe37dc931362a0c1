#include "conformance/suite/json_input.h"

#include <cmath>
#include <set>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "conformance/core/text.h"
#include "reports/files.h"

namespace cuinfer::harness {
namespace {

using nlohmann::json;

constexpr int kInputFormatVersion = 1;
constexpr int kDeepestNesting = 32;

json parse_strictly(const std::string& text) {
  std::vector<std::set<std::string>> keys;  // of each open object
  const auto watch = [&](int depth, json::parse_event_t event, json& value) {
    if (depth > kDeepestNesting) throw UsageError("the values are nested too deeply");
    // Scripts that write suites often give 768.0 for 768. A negative zero keeps its sign.
    if (value.is_number_float()) {
      const auto number = value.get<double>();
      const bool whole = number == std::trunc(number) && std::abs(number) < 0x1p53;
      if (whole && (number != 0 || !std::signbit(number))) value = static_cast<int64_t>(number);
    }
    if (event == json::parse_event_t::object_start) keys.emplace_back();
    if (event == json::parse_event_t::object_end) keys.pop_back();
    if (event == json::parse_event_t::key && !keys.back().insert(value.get<std::string>()).second) {
      throw UsageError(fmt::format("the key {} is given twice in one object", value.dump()));
    }
    return true;
  };
  try {
    return json::parse(text, watch);
  } catch (const json::exception& error) {
    const std::string message = error.what();  // "[json.exception.kind] line, column and cause"
    throw UsageError(message.substr(message.find(' ') + 1));
  }
}

}  // namespace

JsonInput JsonInput::open(const std::string& path) {
  const std::string text = reports::read_file(path);
  JsonInput root;
  root.file_ = path;
  root.value_ = std::make_shared<json>(root.blame([&] { return parse_strictly(text); }));
  const JsonInput version = root.at("format_version");
  if (version.positive_integer() != kInputFormatVersion) {
    version.fail(fmt::format("this program reads version {} only", kInputFormatVersion));
  }
  return root;
}

void JsonInput::fail(const std::string& cause) const {
  throw UsageError(file_ + ": " + (place_.empty() ? "" : place_ + ": ") + cause);
}

void JsonInput::require(bool holds, const char* shape) const {
  if (holds) return;
  fail(fmt::format("must be {}, not {}", shape,
                   value_->is_object()  ? "an object"
                   : value_->is_array() ? "a list"
                                        : value_->dump()));
}

JsonInput JsonInput::child(const json& value, const std::string& step) const {
  JsonInput inner = *this;
  inner.value_ = {value_, &value};
  inner.place_ += step;
  return inner;
}

void JsonInput::allow_keys(const std::vector<std::string>& keys) const {
  require(value_->is_object(), "an object");
  for (const auto& member : value_->items()) {
    if (std::find(keys.begin(), keys.end(), member.key()) == keys.end()) {
      fail(fmt::format("unknown key {}; the keys here are {}", spelt_out(member.key()),
                       join(keys, ", ")));
    }
  }
}

std::optional<JsonInput> JsonInput::find(const std::string& key) const {
  require(value_->is_object(), "an object");
  const auto member = value_->find(key);
  if (member == value_->end()) return std::nullopt;
  return child(*member, place_.empty() ? key : "." + key);
}

JsonInput JsonInput::at(const std::string& key) const {
  const std::optional<JsonInput> member = find(key);
  if (!member) fail(fmt::format("\"{}\" is missing", key));
  return *member;
}

std::string JsonInput::text_or(const std::string& key, const std::string& fallback) const {
  const std::optional<JsonInput> member = find(key);
  return member ? member->text() : fallback;
}

std::vector<JsonInput> JsonInput::items_of(const std::string& key) const {
  const std::optional<JsonInput> list = find(key);
  return list ? list->items() : std::vector<JsonInput>();
}

std::vector<std::pair<std::string, JsonInput>> JsonInput::members_of(const std::string& key) const {
  std::vector<std::pair<std::string, JsonInput>> members;
  if (const std::optional<JsonInput> object = find(key)) {
    object->require(object->value_->is_object(), "an object");
    for (const auto& member : object->value_->items()) {
      members.emplace_back(member.key(), object->at(member.key()));
    }
  }
  return members;
}

std::vector<JsonInput> JsonInput::items() const {
  require(value_->is_array(), "a list");
  std::vector<JsonInput> items;
  for (const json& item : *value_) items.push_back(child(item, fmt::format("[{}]", items.size())));
  return items;
}

std::string JsonInput::text() const {
  require(value_->is_string(), "a string");
  return value_->get<std::string>();
}

int64_t JsonInput::positive_integer() const {
  require(value_->is_number_integer() && value_->get<int64_t>() > 0, "a positive integer");
  return value_->get<int64_t>();
}

std::string JsonInput::scalar() const {
  require(value_->is_primitive() && !value_->is_null(), "a number, a string, true or false");
  return value_->is_string() ? text() : value_->dump();
}

}  // namespace cuinfer::harness
