#include "conformance/cli/support_table.h"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>

#include "reports/wording.h"

namespace cuinfer::harness {

std::string support_table(const reports::Results& results) {
  struct Support {
    int64_t cases = 0;
    int64_t gaps = 0;
    std::string first_cause;
  };
  std::map<std::pair<std::string, std::string>, Support> by_kind;
  for (const reports::CaseResult& result : results.cases) {
    Support& support = by_kind[{result.op, result.types}];
    ++support.cases;
    const bool is_gap =
        result.state == reports::State::unsupported || result.state == reports::State::missing;
    if (is_gap && ++support.gaps == 1) {
      support.first_cause = result.message.substr(0, result.message.find('\n'));
    }
  }

  std::vector<std::array<std::string, 4>> rows = {{"op", "types", "cases", "first cause"}};
  for (const auto& [kind, support] : by_kind) {
    if (support.gaps == 0) continue;
    rows.push_back({kind.first, kind.second,
                    reports::grouped(support.gaps) + " of " + reports::grouped(support.cases),
                    support.first_cause});
  }
  if (rows.size() == 1) return {};

  std::array<size_t, 3> widths{};
  for (const auto& row : rows) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text = "Unsupported or missing:\n";
  for (const auto& row : rows) {
    text += fmt::format("  {:<{}}  {:<{}}  {:>{}}  {}\n", row[0], widths[0], row[1], widths[1],
                        row[2], widths[2], row[3]);
  }
  return text;
}

}  // namespace cuinfer::harness
