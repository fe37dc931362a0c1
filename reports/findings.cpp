#include "reports/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "reports/accuracy.h"
#include "reports/compare.h"
#include "reports/tallies.h"
#include "reports/wording.h"

namespace cuinfer::reports {
namespace {

using Sentences = std::vector<std::string>;

constexpr size_t kCasesNamed = 10;
constexpr size_t kShardsNamed = 16;

std::string shards_clause(const std::vector<int>& shards, int count, std::string_view what) {
  const auto named = std::span(shards).first(std::min(shards.size(), kShardsNamed));
  const size_t more = shards.size() - named.size();
  const bool one = shards.size() == 1;
  return fmt::format("shard{} {}{} of {} {} {}", one ? "" : "s", fmt::join(named, ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "", count, one ? "is" : "are",
                     what);
}

void tell_of_faults(const Results& results, Sentences& sentences) {
  const std::vector<FaultScore> scores = fault_scores(results);
  if (scores.empty()) return;
  const int64_t caught = std::ranges::count(scores, Fate::caught, &FaultScore::fate);
  const bool open = std::ranges::count(scores, Fate::open, &FaultScore::fate) > 0;
  sentences.push_back(fmt::format("Caught {} of {}{}.", grouped(caught),
                                  counted(std::ssize(scores), "planted fault"),
                                  open ? "; cases outside this run may catch the rest" : ""));
  for (const FaultScore& fault : scores) {
    if (fault.fate != Fate::survived) continue;
    sentences.push_back(fmt::format(
        "Survived: {} {}{}, {}.", fault.op, fault.name,
        fault.description.empty() ? "" : " (" + fault.description + ")",
        fault.tried > 0 ? "planted in " + counted(fault.tried, "case") : "which fits no case"));
  }
}

void tell_of_speed(const Results& results, const Verdict& verdict, Sentences& sentences) {
  if (!results.regression) return;
  const Regression& regression = *results.regression;
  std::vector<std::string> counts;
  counts.reserve(kChanges.size());
  for (const Change change : kChanges) {
    counts.push_back(fmt::format("{} {}", grouped(verdict.count(change)), name_of(change)));
  }
  if (verdict.compared() > 0) {
    sentences.push_back(fmt::format("Against the {} {}, at a minimum effect of {:g}%: {}.",
                                    regression.kind, regression.other, 100 * regression.min_effect,
                                    fmt::join(counts, ", ")));
  }

  if (!regression.missing.empty()) {
    sentences.push_back(fmt::format("In the baseline, but missing from this run: {}.",
                                    counted(std::ssize(regression.missing), "case")));
  }
  if (const int64_t uncompared = count_new_cases(results); uncompared > 0) {
    sentences.push_back(fmt::format("Timed, but not compared: {}.", counted(uncompared, "case")));
  }
  if (verdict.outcome != Outcome::inconclusive) return;
  if (verdict.compared() == 0) {
    sentences.emplace_back("No case could be compared.");
  } else {
    sentences.push_back(
        fmt::format("More than {:g}% of the comparisons are inconclusive: run again.",
                    100 * regression.most_inconclusive));
  }
}

void tell_of_checks(const Results& results, Sentences& sentences) {
  std::vector<std::string> ran;
  std::vector<std::string> idle;
  for (const CheckScore& check : check_scores(results)) {
    if (check.cases == 0) {
      idle.push_back(check.name);
      continue;
    }
    ran.push_back(fmt::format("{} on {}", check.name, counted(check.cases, "case")));
    if (check.failed > 0) ran.back() += fmt::format(" ({} failed)", grouped(check.failed));
  }
  if (!ran.empty()) sentences.push_back(fmt::format("Execution checks: {}.", fmt::join(ran, ", ")));
  if (!idle.empty()) {
    sentences.push_back(fmt::format("Execution checks that were asked for, but ran on no case: {}.",
                                    fmt::join(idle, ", ")));
  }
}

}  // namespace

std::vector<std::string> shard_problems(const Results& results) {
  std::vector<std::string> problems;
  if (!results.merge) return problems;
  const Merge& merge = *results.merge;
  if (!merge.missing.empty()) {
    problems.push_back(shards_clause(merge.missing, merge.shards, "missing"));
  }
  if (!merge.doubled.empty()) {
    problems.push_back(shards_clause(merge.doubled, merge.shards, "doubled"));
  }
  return problems;
}

std::string percent_text(double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); }

std::string interval_text(const Comparison& comparison) {
  if (!(comparison.ratio_high > 0)) return {};
  return percent_text(comparison.ratio_low) + " to " + percent_text(comparison.ratio_high);
}

std::string change_text(const Comparison& comparison) {
  std::string text(name_of(comparison.change));
  if (comparison.ratio > 0) text += ": time " + percent_text(comparison.ratio);
  if (comparison.ratio_high > 0) text += " (" + interval_text(comparison) + ")";
  return text;
}

std::vector<std::string> findings_of(const Results& results, const Verdict& verdict) {
  Sentences sentences;
  for (const std::string& journal : results.journals) {
    sentences.push_back(fmt::format(
        "A run that did not finish left {}. Repeat its command with --resume.", journal));
  }
  if (results.merge) {
    sentences.push_back(fmt::format("Merged {} of {}.",
                                    results.merge->shards - std::ssize(results.merge->missing),
                                    counted(results.merge->shards, "shard")));
  }
  tell_of_checks(results, sentences);
  tell_of_faults(results, sentences);
  tell_of_speed(results, verdict, sentences);
  for (const AccuracyFigure& figure : accuracy_figures(results))
    sentences.push_back(figure.sentence);
  return sentences;
}

std::vector<std::string> regressed_cases(const Results& results) {
  Sentences lines;
  const auto add = [&](std::string_view what, const std::vector<std::string>& cases) {
    for (size_t index = 0; index < std::min(cases.size(), kCasesNamed); ++index) {
      lines.push_back(fmt::format("{}: {}", what, cases[index]));
    }
    if (cases.size() <= kCasesNamed) return;
    lines.push_back(fmt::format("{}: {} more", what, grouped(std::ssize(cases) - kCasesNamed)));
  };
  std::vector<std::string> slower;
  for (const CaseResult* result : cases_that_are(Change::slower, results)) {
    slower.push_back(fmt::format("{} ({})", result->id, percent_text(result->comparison->ratio)));
  }
  add("Slower", slower);
  if (results.regression) add("Missing", results.regression->missing);
  return lines;
}

}  // namespace cuinfer::reports
