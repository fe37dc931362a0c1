#include "reports/verdict.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "conformance/core/text.h"
#include "reports/accuracy.h"
#include "reports/findings.h"
#include "reports/tallies.h"
#include "reports/wording.h"

namespace cuinfer::reports {
namespace {

struct OutcomeTraits {
  std::string_view name;
  std::string_view headline;
  harness::ExitCode exit_code;
};

const OutcomeTraits& traits_of(Outcome outcome) {
  static constexpr OutcomeTraits kTraits[] = {
      {"passed", "Passed", harness::kExitPassed},
      {"failed", "Failed", harness::kExitFailed},
      {"incomplete", "Stopped early", harness::kExitMachine},
      {"nothing_ran", "No case ran", harness::kExitUsage},
      {"inconclusive", "Inconclusive", harness::kExitMachine}};
  return kTraits[static_cast<size_t>(outcome)];
}

// Only the cuda back end may name the card: an emulated run can happen on a machine that has one.
std::string place_of(const Machine& machine) {
  if (machine.backend == "emulated") return "the CPU emulator, not on a GPU";
  if (machine.backend == "cpu") return "the CPU reference, not on a GPU";
  if (machine.backend == "cuda") return machine.card.empty() ? "a GPU" : machine.card;
  return fmt::format("the back end '{}'", machine.backend);
}

int64_t layers_that_disagree(const Results& results) {
  if (!results.model) return 0;
  return std::ranges::count_if(results.model->layers,
                               [](const LayerResult& layer) { return layer.wrong > 0; });
}

bool is_one_of_several_shards(const Results& results) {
  return results.shard && results.shard->count > 1;
}

int64_t selected_cases(const Results& results) {
  return std::ssize(results.cases) + results.not_run + results.left_out_by_time;
}

std::string budget_clause(const Results& results) {
  return fmt::format("only {} of {} fitted the time budget", grouped(std::ssize(results.cases)),
                     counted(selected_cases(results), "case"));
}

int64_t failures_beside_cases(const Results& results) {
  int64_t failures = std::ssize(surviving_faults(results));
  failures += std::ranges::count(accuracy_figures(results), true, &AccuracyFigure::missed);
  if (results.regression) failures += std::ssize(results.regression->missing);
  if (results.merge) {
    failures += std::ssize(results.merge->missing) + std::ssize(results.merge->doubled);
  }
  return failures;
}

bool is_undecided(const Results& results, const Verdict& verdict) {
  if (!results.regression) return false;
  const int64_t compared = verdict.compared();
  if (compared == 0) return is_whole(results) && results.program == "perf";
  // A quotient, since 29 / 100 is the double 0.29, while 0.29 * 100 is below 29.
  return static_cast<double>(verdict.count(Change::inconclusive)) / compared >
         results.regression->most_inconclusive;
}

// There were more shards than cases.
bool is_spare_shard(const Results& results) {
  return results.shard && results.shard->index > 1 && selected_cases(results) == 0;
}

Outcome outcome_of(const Results& results, const Verdict& verdict, bool any_judged) {
  if (verdict.failures > 0) return Outcome::failed;
  if (results.not_run > 0 || !results.journals.empty()) return Outcome::incomplete;
  if (!any_judged && !is_spare_shard(results)) return Outcome::nothing_ran;
  return is_undecided(results, verdict) ? Outcome::inconclusive : Outcome::passed;
}

std::string headline_of(const Results& results, Outcome outcome) {
  if (outcome == Outcome::incomplete && !results.journals.empty()) {
    return "The last run did not finish";
  }
  std::string_view word = traits_of(outcome).headline;
  // The reference is not compared with itself, so it has nothing to pass.
  if (outcome == Outcome::passed && results.machine.backend == "cpu") word = "Timed";
  if (outcome == Outcome::passed && is_spare_shard(results)) word = "No case left to run";

  std::string headline = fmt::format("{} on {}", word, place_of(results.machine));
  if (is_one_of_several_shards(results)) {
    headline += fmt::format(" (shard {} of {})", results.shard->index, results.shard->count);
  }
  std::vector<std::string> clauses = shard_problems(results);
  if (results.left_out_by_time > 0) clauses.push_back(budget_clause(results));
  return clauses.empty() ? headline : fmt::format("{}: {}", headline, fmt::join(clauses, "; "));
}

std::string counts_text(const Results& results, const Verdict& verdict) {
  std::vector<std::string> parts;
  for (const State state : kStates) {
    const int64_t count = verdict.count(state);
    if (count == 0) continue;
    parts.push_back(state == State::known_failure
                        ? counted(count, "known failure")
                        : fmt::format("{} {}", grouped(count), name_of(state)));
  }
  if (results.not_run > 0) parts.push_back(grouped(results.not_run) + " not run");

  std::vector<std::string> clauses;
  if (!parts.empty()) {
    clauses.push_back(fmt::format("{}: {}",
                                  counted(std::ssize(results.cases) + results.not_run, "case"),
                                  fmt::join(parts, ", ")));
  }
  if (results.model) {
    const int64_t layers = std::ssize(results.model->layers);
    clauses.push_back(fmt::format("{} of {} in agreement with the int8 reference",
                                  layers - layers_that_disagree(results),
                                  counted(layers, "layer")));
  }
  return clauses.empty() ? "0 cases" : fmt::format("{}", fmt::join(clauses, "; "));
}

std::vector<std::string> caveats_of(const Results& results) {
  int64_t strict = 0;
  int64_t sampled = 0;
  int64_t guessed = 0;
  for (const CaseResult& result : results.cases) {
    strict += result.counts_as_failure && result.state != State::failed;
    sampled += result.rows_checked > 0 && result.rows_checked < result.rows;
    guessed += !result.guess.empty();
  }

  std::vector<std::string> caveats;
  const auto mention = [&](int64_t cases, std::string_view what) {
    if (cases > 0) caveats.push_back(fmt::format("{}: {}.", what, counted(cases, "case")));
  };
  mention(results.not_run, "Not reached before the run stopped");
  mention(results.left_out_by_time, "Left out by the time budget");
  if (results.merge && !results.merge->cards.empty()) {
    caveats.push_back(fmt::format("The shards ran on different cards: {}.",
                                  fmt::join(results.merge->cards, ", ")));
  }
  mention(strict, "In another state than failed, but counted as a failure");
  if (!results.machine.implementations_not_run.empty()) {
    caveats.push_back(fmt::format("Implementations that could not run here: {}.",
                                  fmt::join(results.machine.implementations_not_run, ", ")));
  }
  mention(results.left_out_by_tier, fmt::format("Left out by the {} tier", results.tier));
  mention(results.left_out_by_filter, "Left out by filters");
  mention(sampled, "Checked on a sample of rows");
  mention(guessed, "Resting on a guess about what the API means");
  const std::vector<AccuracyFigure> accuracy = accuracy_figures(results);
  if (!accuracy.empty() && std::ranges::none_of(accuracy, &AccuracyFigure::gated)) {
    const LayerResult& last = results.model->layers.back();
    caveats.push_back(fmt::format(
        "The verdict ignores drift from the fp32 model: {:.1f}% relative error after {}.",
        100 * last.relative_error, last.name));
  }
  caveats.insert(caveats.end(), results.notes.begin(), results.notes.end());
  return caveats;
}

}  // namespace

std::string_view name_of(Outcome outcome) { return traits_of(outcome).name; }

bool is_failure(const CaseResult& result) {
  return result.counts_as_failure || result.state == State::failed ||
         result.state == State::vacuous;
}

bool is_slower(const CaseResult& result) {
  return result.comparison && result.comparison->change == Change::slower;
}

bool is_whole(const Results& results) {
  return results.not_run == 0 && results.left_out_by_time == 0 && results.journals.empty() &&
         !is_one_of_several_shards(results) && (!results.merge || results.merge->missing.empty());
}

std::string why_partial(const Results& results) {
  std::vector<std::string> reasons = shard_problems(results);
  if (!results.journals.empty()) reasons.emplace_back("its last run did not finish");
  if (results.not_run > 0) {
    reasons.push_back(
        fmt::format("it stopped early, with {} not run", counted(results.not_run, "case")));
  }
  if (results.left_out_by_time > 0) reasons.push_back(budget_clause(results));
  if (is_one_of_several_shards(results)) {
    reasons.push_back(
        fmt::format("it is only shard {} of {}", results.shard->index, results.shard->count));
  }
  if (results.merge && !results.merge->cards.empty()) {
    reasons.push_back(fmt::format("its shards ran on different cards ({})",
                                  fmt::join(results.merge->cards, ", ")));
  }
  return harness::printable(fmt::format("{}", fmt::join(reasons, ", and ")));
}

Verdict verdict_of(const Results& results) {
  Verdict verdict;
  for (const CaseResult& result : results.cases) {
    ++verdict.by_state.at(static_cast<size_t>(result.state));
    verdict.failures += is_failure(result) || is_slower(result);
    if (result.comparison) ++verdict.by_change.at(static_cast<size_t>(result.comparison->change));
    for (const Run& run : result.runs) {
      for (const OutputResult& output : run.outputs) verdict.elements_judged += output.judged;
    }
  }
  // A model's layers sum up its calls, so where it has cases too, they are not counted twice.
  int64_t judged_in_layers = 0;
  if (results.model) {
    for (const LayerResult& layer : results.model->layers) judged_in_layers += layer.judged;
  }
  verdict.elements_judged = std::max(verdict.elements_judged, judged_in_layers);
  verdict.failures =
      std::max(verdict.failures, layers_that_disagree(results)) + failures_beside_cases(results);

  const bool any_judged =
      verdict.count(State::passed) + verdict.count(State::known_failure) + judged_in_layers > 0;
  verdict.outcome = outcome_of(results, verdict, any_judged);
  verdict.exit_code = traits_of(verdict.outcome).exit_code;
  verdict.headline = headline_of(results, verdict.outcome);
  verdict.counts = counts_text(results, verdict);
  verdict.findings = findings_of(results, verdict);
  verdict.caveats = caveats_of(results);
  return verdict;
}

std::string summary_text(const Results& results) {
  const Verdict verdict = verdict_of(results);
  std::string text;
  for (const auto& lines : {verdict.caveats, regressed_cases(results), verdict.findings}) {
    for (const std::string& line : lines) text += harness::printable(line) + "\n";
  }
  return text + fmt::format("{}, in {:.1f} s\n{}\n", verdict.counts, results.seconds,
                            harness::printable(verdict.headline));
}

}  // namespace cuinfer::reports
