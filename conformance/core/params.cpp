#include "conformance/core/params.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>
#include <utility>

#include <fmt/format.h>

#include "conformance/core/errors.h"
#include "conformance/core/text.h"

namespace cuinfer::harness {
namespace {

template <typename Number>
std::optional<Value> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

template <typename T>
const T& held_as(const Value& value, std::string_view name) {
  if (const T* held = std::get_if<T>(&value)) return *held;
  throw std::logic_error(fmt::format("{}={} was read as another kind", name, text_of(value)));
}

}  // namespace

Param flag(std::string name, bool fallback, std::string help) {
  return {std::move(name), Param::Kind::flag, std::move(help), fallback, {}};
}

Param integer(std::string name, std::optional<Value> fallback, std::string help,
              std::vector<std::string> words) {
  return {std::move(name), Param::Kind::integer, std::move(help), std::move(fallback),
          std::move(words)};
}

Param real(std::string name, std::optional<Value> fallback, std::string help,
           std::vector<std::string> words) {
  if (fallback && std::holds_alternative<int64_t>(*fallback)) {
    fallback = static_cast<double>(std::get<int64_t>(*fallback));
  }
  return {std::move(name), Param::Kind::real, std::move(help), std::move(fallback),
          std::move(words)};
}

Param word(std::string name, std::vector<std::string> choices, std::string help) {
  Value fallback = choices.at(0);
  return {std::move(name), Param::Kind::word, std::move(help), std::move(fallback),
          std::move(choices)};
}

std::string accepted_values(const Param& param) {
  std::vector<std::string> choices;
  if (param.kind == Param::Kind::flag) choices = {"true", "false"};
  if (param.kind == Param::Kind::integer) choices = {"an integer"};
  if (param.kind == Param::Kind::real) choices = {"a number"};
  choices.insert(choices.end(), param.words.begin(), param.words.end());
  if (choices.empty()) return "a word";
  std::string last = choices.back();
  choices.pop_back();
  return choices.empty() ? last : join(choices, ", ") + " or " + last;
}

Value parse_value(const Param& param, std::string_view text) {
  if (std::ranges::find(param.words, text) != param.words.end()) return std::string(text);
  std::optional<Value> value;
  switch (param.kind) {
    case Param::Kind::flag:
      if (text == "true" || text == "false") value = text == "true";
      break;
    case Param::Kind::integer:
      value = parse_number<int64_t>(text);
      break;
    case Param::Kind::real:
      value = parse_number<double>(text);
      break;
    case Param::Kind::word:
      if (param.words.empty() && split(text, " \t\r\n") == std::vector{std::string(text)}) {
        value = std::string(text);
      }
      break;
  }
  if (value) return *value;
  throw UsageError(
      fmt::format("{} must be {}, not {}", param.name, accepted_values(param), spelt_out(text)));
}

size_t parse_choice(const std::string& name, const std::vector<std::string>& choices,
                    std::string_view text) {
  parse_value(word(name, choices, ""), text);
  return std::ranges::find(choices, text) - choices.begin();
}

std::string text_of(const Value& value) {
  const double* number = std::get_if<double>(&value);
  if (number != nullptr && std::isnan(*number)) return "nan";
  return std::visit([](const auto& held) { return fmt::format("{}", held); }, value);
}

Args::Args(const std::vector<Param>& params, std::vector<Value> values)
    : params_(&params), values_(std::move(values)) {}

const Value& Args::value(std::string_view name) const {
  for (size_t i = 0; i < values_.size(); ++i) {
    if ((*params_)[i].name == name) return values_[i];
  }
  throw std::logic_error(fmt::format("the op has no parameter named {}", name));
}

bool Args::flag(std::string_view name) const { return held_as<bool>(value(name), name); }

int64_t Args::integer(std::string_view name) const { return held_as<int64_t>(value(name), name); }

double Args::real(std::string_view name) const { return held_as<double>(value(name), name); }

const std::string& Args::word(std::string_view name) const {
  return held_as<std::string>(value(name), name);
}

bool Args::is(std::string_view name, std::string_view word) const {
  const std::string* held = std::get_if<std::string>(&value(name));
  return held != nullptr && *held == word;
}

}  // namespace cuinfer::harness
