#include "conformance/core/op.h"

#include <algorithm>

#include <fmt/format.h>

#include "conformance/core/errors.h"
#include "conformance/core/text.h"

namespace cuinfer::harness {
namespace {

template <typename Named>
std::string list_names(const std::vector<Named>& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const Named& item : items) names.push_back(item.name);
  return join(names, ", ");
}

}  // namespace

std::string Case::id() const {
  std::vector<Setting> settings;
  for (const Param& param : op->params) {
    std::string text = text_of(args.value(param.name));
    if (!param.fallback || text != text_of(*param.fallback)) {
      settings.emplace_back(param.name, std::move(text));
    }
  }
  std::sort(settings.begin(), settings.end());
  std::string id = op->name;
  for (const auto& [key, text] : settings) id += fmt::format(" {}={}", key, text);
  return id;
}

const Op& find_op(std::string_view name) {
  for (const Op& op : all_ops()) {
    if (op.name == name) return op;
  }
  throw UsageError(
      fmt::format("there is no op {}; the ops are {}", spelt_out(name), list_names(all_ops())));
}

const Param& find_param(const Op& op, std::string_view name) {
  const auto param = std::ranges::find(op.params, name, &Param::name);
  if (param != op.params.end()) return *param;
  throw UsageError(fmt::format("{} has no parameter {}; its parameters are {}", op.name,
                               spelt_out(name), list_names(op.params)));
}

Case make_case(const Op& op, std::span<const Setting> settings) {
  std::vector<std::optional<Value>> given(op.params.size());
  for (const auto& [key, text] : settings) {
    const Param& param = find_param(op, key);
    std::optional<Value>& value = given[&param - op.params.data()];
    if (value) throw UsageError(key + " is given twice");
    value = parse_value(param, text);
  }
  std::vector<Value> values;
  for (size_t i = 0; i < given.size(); ++i) {
    const Param& param = op.params[i];
    if (!given[i] && !param.fallback) {
      throw UsageError(
          fmt::format("{} needs a value for {} ({})", op.name, param.name, param.help));
    }
    values.push_back(given[i] ? *given[i] : *param.fallback);
  }
  return {&op, Args(op.params, std::move(values))};
}

Case parse_case(std::string_view text) {
  const std::vector<std::string> words = split(text, " \t\r\n");
  if (words.empty()) throw UsageError("a case is written \"op key=value ...\", and this is empty");
  const Op& op = find_op(words[0]);
  std::vector<Setting> settings;
  for (const std::string& item : std::span(words).subspan(1)) {
    const size_t equals = item.find('=');
    if (equals == std::string::npos) {
      throw UsageError(spelt_out(item) + " is not of the form key=value");
    }
    settings.emplace_back(item.substr(0, equals), item.substr(equals + 1));
  }
  return make_case(op, settings);
}

}  // namespace cuinfer::harness
