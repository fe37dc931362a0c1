#include <fmt/format.h>

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "reports/files.h"
#include "reports/json_writer.h"
#include "reports/results_file.h"

namespace cuinfer::reports {
namespace {

// The case's command with kIdMark in place of its id; empty if that would not read back the same.
std::string pattern_of(const CaseResult& result) {
  const size_t at = result.reproduce.find(result.id);
  if (at == std::string::npos) return {};
  std::string pattern = std::string(result.reproduce).replace(at, result.id.size(), kIdMark);
  return pattern.find(kIdMark) == at ? pattern : std::string();
}

std::string commonest_pattern(const std::vector<CaseResult>& cases) {
  std::map<std::string, int> uses;
  std::string commonest;
  int most = 1;
  for (const CaseResult& result : cases) {
    const auto entry = uses.try_emplace(pattern_of(result)).first;
    if (++entry->second > most) {
      most = entry->second;
      commonest = entry->first;
    }
  }
  return commonest;
}

std::string case_json(const CaseResult& result, const std::string& pattern) {
  ObjectWriter writer;
  visit_fields(result, writer);
  if (pattern.empty()) {
    writer("reproduce", result.reproduce);
  } else if (pattern_of(result) != pattern) {
    writer("reproduce", result.reproduce, Field::required);
  }
  return writer.text();
}

}  // namespace

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string json_number(double number, Field field) {
  if (std::isnan(number)) return "\"nan\"";
  if (std::isinf(number)) return number > 0 ? "\"inf\"" : "\"-inf\"";
  if (number == 0) return std::signbit(number) ? "-0.0" : "0";
  return field == Field::every_digit ? fmt::format("{}", number) : fmt::format("{:.6g}", number);
}

std::string results_json(const Results& results) {
  const std::string pattern = commonest_pattern(results.cases);
  std::string cases = "[";
  for (const CaseResult& result : results.cases) {
    cases.append(cases.size() > 1 ? ",\n" : "\n").append(case_json(result, pattern));
  }

  ObjectWriter writer(",\n");
  writer("format_version", kFormatVersion);
  visit_fields(results, writer);
  writer("reproduce", pattern);
  writer.add("cases", cases + "\n]");
  return writer.text() + "\n";
}

void write_results(const std::string& path, const Results& results) {
  replace_file(path, results_json(results));
}

}  // namespace cuinfer::reports
