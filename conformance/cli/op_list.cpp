#include "conformance/cli/op_list.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "conformance/core/common_params.h"
#include "conformance/core/errors.h"
#include "conformance/core/op.h"
#include "conformance/core/text.h"

namespace cuinfer::harness {
namespace {

// `head`, and beside it `help` in lines that end by column 100.
std::string two_columns(const std::string& head, const std::string& help) {
  constexpr size_t kLineWidth = 100;
  const auto start_line = [](const std::string& left) { return fmt::format("  {:<26}", left); };
  std::string text;
  std::string line = start_line(head);
  for (const std::string& word : split(help, " ")) {
    if (line.size() + 1 + word.size() > kLineWidth) {
      text += std::exchange(line, start_line("")) + "\n";
    }
    line += " " + word;
  }
  return text + line + "\n";
}

std::string describe_param(const Param& param) {
  const std::string head =
      param.name + (param.fallback ? "=" + text_of(*param.fallback) : " (required)");
  std::string text = two_columns(head, param.help);
  if (!param.words.empty()) text += two_columns("", "takes " + accepted_values(param));
  return text;
}

}  // namespace

std::string describe_ops(const std::vector<std::string>& filters) {
  std::vector<Param> common;
  append_common_params(common);

  std::string text;
  for (const Op& op : all_ops()) {
    const std::string names = op.name + " (" + op.family + ")";
    const auto matches = [&](const std::string& part) {
      return names.find(part) != std::string::npos;
    };
    if (!filters.empty() && std::ranges::none_of(filters, matches)) continue;
    text += fmt::format("{}: {}\n", names, op.summary);
    for (const Param& param : op.params) {
      const auto same = [&](const Param& other) {
        return other.name == param.name && other.help == param.help;
      };
      if (std::ranges::none_of(common, same)) text += describe_param(param);
    }
    text += "\n";
  }
  if (text.empty()) throw UsageError("no op matches --filter");

  text += "Every op also takes:\n";
  for (const Param& param : common) text += describe_param(param);
  return text;
}

}  // namespace cuinfer::harness
