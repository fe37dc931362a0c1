// Writes any struct that has a visit_fields() as compact JSON, with its keys in that order.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reports/fields.h"

namespace cuinfer::reports {

// Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

// JSON has no NaN or infinity, so they become the strings "nan", "inf" and "-inf".
std::string json_number(double number, Field field);

class ObjectWriter {
 public:
  explicit ObjectWriter(std::string_view separator = ",") : separator_(separator) {}

  template <class T>
  void operator()(std::string_view key, const T& value, Field field = Field::plain) {
    const std::string json = to_json(value, field);
    const bool blank = json == "0" || json == "false" || json == "\"\"" || json == "[]" ||
                       json == "{}" || json == "null";
    if (!blank || field == Field::required) add(key, json);
  }

  void add(std::string_view key, std::string_view json) {
    if (!members_.empty()) members_ += separator_;
    members_.append("\"").append(key).append("\":").append(json);
  }

  std::string text() const { return "{" + members_ + "}"; }

 private:
  template <class T>
  static std::string to_json(const T& value, Field field) {
    if constexpr (std::is_same_v<T, bool>) {
      return value ? "true" : "false";
    } else if constexpr (std::is_integral_v<T>) {
      return std::to_string(value);
    } else if constexpr (std::is_floating_point_v<T>) {
      return json_number(value, field);
    } else if constexpr (std::is_enum_v<T>) {
      return json_string(name_of(value));
    } else if constexpr (std::is_same_v<T, std::string>) {
      return json_string(value);
    } else {
      ObjectWriter writer;
      visit_fields(value, writer);
      return writer.text();
    }
  }

  template <class T>
  static std::string to_json(const std::optional<T>& value, Field field) {
    return value ? to_json(*value, field) : "null";
  }

  template <class T>
  static std::string to_json(const std::vector<T>& values, Field field) {
    std::string json = "[";
    for (const T& value : values) {
      json.append(json.size() > 1 ? "," : "").append(to_json(value, field));
    }
    return json + "]";
  }

  std::string_view separator_;
  std::string members_;
};

}  // namespace cuinfer::reports
