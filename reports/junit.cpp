#include "reports/junit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "reports/accuracy.h"
#include "reports/files.h"
#include "reports/findings.h"
#include "reports/markup.h"
#include "reports/tallies.h"
#include "reports/verdict.h"
#include "reports/wording.h"

namespace cuinfer::reports {
namespace {

struct TestCase {
  std::string class_name;
  std::string name;
  double seconds = 0;
  std::string_view tag;  // "failure", "error" or "skipped"; empty for a pass
  std::string_view type;
  std::string message;
  std::string details;
};

std::string output_details(const OutputResult& output) {
  std::string text = fmt::format("  {}: {} of {} elements wrong; worst at [{}]:\n", output.name,
                                 output.wrong, output.judged, fmt::join(output.axes, ", "));
  for (const WrongElement& element : output.worst) {
    text +=
        fmt::format("    [{}] expected {:.9g}, got {:.9g}, bound {:.3g}\n",
                    fmt::join(element.index, ", "), element.expected, element.got, element.bound);
  }
  return text;
}

std::string failure_details(const CaseResult& result) {
  std::string text;
  for (const Run& run : result.runs) {
    if (run.passed && !run.step.empty()) continue;  // a chain has a hundred steps
    text +=
        fmt::format("{}{}{}{} {}{}{}\n", run.step, run.step.empty() ? "" : ": ",
                    run.implementation.empty() ? "the library" : run.implementation,
                    run.check.empty() ? "" : " (" + run.check + ")",
                    run.passed ? "passed" : "failed", run.message.empty() ? "" : ": ", run.message);
    for (const OutputResult& output : run.outputs) {
      if (output.wrong > 0) text += output_details(output);
    }
  }
  if (!result.reproduce.empty()) text += fmt::format("Reproduce: {}\n", result.reproduce);
  if (result.smallest) {
    text += fmt::format("Smallest case that fails alike: {}\nReproduce it: {}\n",
                        result.smallest->id, result.smallest->reproduce);
  }
  if (!result.dump.empty()) text += fmt::format("Tensors: {}\n", result.dump);
  return text;
}

std::string slowdown_details(const CaseResult& result) {
  const Comparison& comparison = *result.comparison;
  std::string text;
  if (result.timing) {
    text += fmt::format("{:.4g} us, against {:.4g} us\n", result.timing->microseconds,
                        comparison.other_microseconds);
  }
  for (const std::string& change : comparison.differences) text += "Changed: " + change + "\n";
  if (!comparison.profile.empty()) text += "Profile: " + comparison.profile + "\n";
  if (!result.reproduce.empty()) text += "Reproduce: " + result.reproduce + "\n";
  return text;
}

TestCase test_of(const CaseResult& result, const std::string& suite) {
  TestCase test{.class_name = fmt::format("{}.{}", suite, result.op),
                .name = result.id,
                .seconds = result.seconds,
                .type = name_of(result.state),
                .message = result.message};
  if (is_failure(result)) {
    test.tag = "failure";
    test.details = failure_details(result);
  } else if (is_slower(result)) {
    test.tag = "failure";
    test.type = name_of(Change::slower);
    test.message = change_text(*result.comparison);
    test.details = slowdown_details(result);
  } else if (result.state != State::passed) {
    test.tag = "skipped";
  } else if (result.timing) {
    test.details = fmt::format("{:.4g} us, {} cache, {}", result.timing->microseconds,
                               result.timing->cache, result.timing->implementation);
    if (result.comparison) test.details += "; " + change_text(*result.comparison);
  } else {
    test.details = result.message;
  }
  return test;
}

TestCase test_of(const LayerResult& layer, const std::string& suite) {
  return {.class_name = suite + ".model",
          .name = layer.name,
          .tag = layer.wrong > 0 ? "failure" : "",
          .type = name_of(State::failed),
          .message = fmt::format("{} of {} elements disagree with the int8 reference", layer.wrong,
                                 layer.judged),
          .details = fmt::format("drift from fp32: mean cosine {:.5f}, relative error {:.4f}",
                                 layer.mean_cosine, layer.relative_error)};
}

TestCase test_of(const AccuracyFigure& figure, const std::string& suite) {
  return {.class_name = suite + ".accuracy",
          .name = figure.name,
          .tag = figure.missed ? "failure" : "",
          .type = name_of(State::failed),
          .message = figure.sentence,
          .details = figure.sentence};
}

TestCase test_of(const FaultScore& fault, const std::string& suite) {
  TestCase test{.class_name = fmt::format("{}.faults.{}", suite, fault.op),
                .name = fault.name,
                .type = name_of(fault.fate),
                .details = fault.description};
  if (fault.fate != Fate::caught) {
    test.tag = fault.fate == Fate::survived ? "failure" : "skipped";
    test.message = fmt::format("planted in {}, and caught by none", counted(fault.tried, "case"));
  }
  return test;
}

// What should be in the run and is not, or is there twice.
void add_gaps(const Results& results, const std::string& suite, std::vector<TestCase>& tests) {
  if (results.regression) {
    for (const std::string& id : results.regression->missing) {
      tests.push_back({.class_name = suite + ".baseline",
                       .name = id,
                       .tag = "failure",
                       .type = "missing",
                       .message = "the baseline has this case, and this run has not"});
    }
  }
  for (const std::string& problem : shard_problems(results)) {
    tests.push_back({.class_name = suite + ".shards",
                     .name = problem,
                     .tag = "failure",
                     .type = "shards",
                     .message = problem});
  }
}

std::string test_xml(const TestCase& test) {
  const std::string head = fmt::format(R"(    <testcase classname="{}" name="{}" time="{:.3f}")",
                                       escaped(test.class_name), escaped(test.name), test.seconds);
  if (!test.tag.empty()) {
    return fmt::format(
        "{0}><{1} type=\"{2}\" message=\"{3}\">{4}</{1}></testcase>\n", head, test.tag, test.type,
        escaped(test.message.empty() ? test.type : test.message), escaped(test.details));
  }
  if (test.details.empty()) return head + "/>\n";
  return fmt::format("{}><system-out>{}</system-out></testcase>\n", head, escaped(test.details));
}

std::string properties_xml(const Results& results, const Verdict& verdict) {
  const std::pair<std::string_view, std::string> properties[] = {
      {"verdict", verdict.headline},
      {"backend", results.machine.backend},
      {"library", results.machine.library_path},
      {"build_id", results.machine.library_build_id},
      {"tier", results.tier},
      {"seed", std::to_string(results.seed)},
      {"command", results.command}};
  std::string xml = "    <properties>\n";
  for (const auto& [name, value] : properties) {
    xml += fmt::format("      <property name=\"{}\" value=\"{}\"/>\n", name, escaped(value));
  }
  return xml + "    </properties>\n";
}

std::string suite_xml(const Results& results) {
  const Verdict verdict = verdict_of(results);
  // With the back end in every name, an emulated pass cannot be taken for a GPU's.
  const std::string suite = fmt::format("{}.{}", results.program, results.machine.backend);

  std::vector<TestCase> tests;
  tests.reserve(results.cases.size());
  for (const CaseResult& result : results.cases) tests.push_back(test_of(result, suite));
  if (results.model) {
    for (const LayerResult& layer : results.model->layers) tests.push_back(test_of(layer, suite));
  }
  for (const AccuracyFigure& figure : accuracy_figures(results)) {
    if (figure.gated) tests.push_back(test_of(figure, suite));
  }
  for (const FaultScore& fault : fault_scores(results)) tests.push_back(test_of(fault, suite));
  add_gaps(results, suite, tests);
  if (results.not_run > 0 || !results.journals.empty() ||
      (verdict.outcome != Outcome::passed && verdict.outcome != Outcome::failed)) {
    tests.push_back({.class_name = suite,
                     .name = "the run",
                     .tag = "error",
                     .type = name_of(results.not_run > 0 ? Outcome::incomplete : verdict.outcome),
                     .message = verdict.headline,
                     .details = summary_text(results)});
  }

  const auto tagged = [&](std::string_view tag) {
    return std::ranges::count(tests, tag, &TestCase::tag);
  };
  std::string xml = fmt::format(
      R"(  <testsuite name="{}" tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")",
      escaped(results.suite.empty() ? suite : suite + " " + results.suite), tests.size(),
      tagged("failure"), tagged("error"), tagged("skipped"), results.seconds);
  if (!results.started.empty()) xml += fmt::format(" timestamp=\"{}\"", escaped(results.started));
  xml += ">\n" + properties_xml(results, verdict);
  for (const TestCase& test : tests) xml += test_xml(test);
  return xml + fmt::format("    <system-out>{}</system-out>\n  </testsuite>\n",
                           escaped(summary_text(results)));
}

}  // namespace

std::string junit_xml(std::span<const Results> all) {
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n";
  for (const Results& results : all) xml += suite_xml(results);
  return xml + "</testsuites>\n";
}

void write_junit(const std::string& path, const Results& results) {
  replace_file(path, junit_xml({&results, 1}));
}

}  // namespace cuinfer::reports
