// An op's parameters. Parsing, validation, the schema and case ids all follow from this list.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace cuinfer::harness {

using Value = std::variant<bool, int64_t, double, std::string>;

struct Param {
  enum class Kind { flag, integer, real, word };

  std::string name;
  Kind kind = Kind::integer;
  std::string help;
  std::optional<Value> fallback;   // none: every case must give a value
  std::vector<std::string> words;  // a word's choices, or what a number also takes ("calibrated")
};

Param flag(std::string name, bool fallback, std::string help);
Param integer(std::string name, std::optional<Value> fallback, std::string help,
              std::vector<std::string> words = {});
// A real also takes "nan", "inf" and "-inf".
Param real(std::string name, std::optional<Value> fallback, std::string help,
           std::vector<std::string> words = {});
// The first choice is the default.
Param word(std::string name, std::vector<std::string> choices, std::string help);

// Throws UsageError, saying what the parameter takes. A word with no choices takes any text.
Value parse_value(const Param& param, std::string_view text);
// The index of `text` among `choices`. Throws UsageError, saying what `name` takes.
size_t parse_choice(const std::string& name, const std::vector<std::string>& choices,
                    std::string_view text);
// The one spelling of a value, which parse_value() reads back exactly.
std::string text_of(const Value& value);
// Such as "an integer or calibrated".
std::string accepted_values(const Param& param);

// One checked value for each parameter of an op. Asking for another name or kind is a logic error.
class Args {
 public:
  Args() = default;
  Args(const std::vector<Param>& params, std::vector<Value> values);

  const Value& value(std::string_view name) const;
  bool flag(std::string_view name) const;
  int64_t integer(std::string_view name) const;
  double real(std::string_view name) const;
  const std::string& word(std::string_view name) const;
  // Whether a parameter of any kind holds this word.
  bool is(std::string_view name, std::string_view word) const;

 private:
  const std::vector<Param>* params_ = nullptr;
  std::vector<Value> values_;
};

}  // namespace cuinfer::harness
