// The report program: results files in, HTML and JUnit out.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <filesystem>

#include "reports/files.h"
#include "reports/html.h"
#include "reports/junit.h"
#include "reports/results_file.h"
#include "reports/verdict.h"

namespace cuinfer::reports {
namespace {

struct Options {
  std::vector<std::string> inputs;
  std::string html;
  std::string junit;
};

void refuse_to_overwrite(const Options& options) {
  const auto same = [](const std::string& a, const std::string& b) {
    std::error_code ignored;
    return !a.empty() && (a == b || std::filesystem::equivalent(a, b, ignored));
  };
  if (same(options.html, options.junit)) {
    throw harness::UsageError("--html and --junit name the same file");
  }
  for (const std::string& input : options.inputs) {
    if (same(input, options.html) || same(input, options.junit)) {
      throw harness::UsageError(fmt::format("{} is an input, and would be overwritten", input));
    }
  }
}

// Returns the lowest of the runs' exit codes but 0: a failure outranks a run worth a retry.
int make_reports(const Options& options) {
  refuse_to_overwrite(options);
  std::vector<Results> all;
  all.reserve(options.inputs.size());
  for (const std::string& input : options.inputs) all.push_back(read_results(input));
  if (!options.html.empty()) replace_file(options.html, html_report(all));
  if (!options.junit.empty()) replace_file(options.junit, junit_xml(all));

  // A report that goes to standard output must stay alone there.
  FILE* out = options.html == "/dev/stdout" || options.junit == "/dev/stdout" ? stderr : stdout;
  int exit_code = harness::kExitPassed;
  for (size_t index = 0; index < all.size(); ++index) {
    const Verdict verdict = verdict_of(all[index]);
    fmt::print(out, "{}: {}. {}.\n", options.inputs[index], verdict.headline, verdict.counts);
    if (verdict.exit_code != 0 && (exit_code == 0 || verdict.exit_code < exit_code)) {
      exit_code = verdict.exit_code;
    }
  }
  for (const std::string& path : {options.html, options.junit}) {
    if (!path.empty()) fmt::print(out, "Wrote {}\n", path);
  }
  return exit_code;
}

int parse_and_report(int argc, char** argv) {
  Options options;
  CLI::App app(
      "Turns results files of conformance and perf into reports, and prints each verdict.");
  app.add_option("results", options.inputs, "Files written by --out")
      ->required()
      ->type_name("FILE");
  app.add_option("--html", options.html, "Write one self-contained page")->type_name("FILE");
  app.add_option("--junit", options.junit, "Write JUnit XML")->type_name("FILE");
  app.set_version_flag("--version", CUINFER_PROJECT_VERSION);
  app.footer(
      "Exit codes: 0 every run passed; 1 a run failed; 2 bad usage or input, or a run has no\n"
      "case; 3 a run stopped early, or the disk is full. A failed run still gets its report.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? harness::kExitPassed : harness::kExitUsage;
  }
  return make_reports(options);
}

}  // namespace
}  // namespace cuinfer::reports

int main(int argc, char** argv) {
  using namespace cuinfer;
  try {
    return reports::parse_and_report(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "report: %s\n", error.what());
    const bool usage = dynamic_cast<const harness::UsageError*>(&error) != nullptr;
    return usage ? harness::kExitUsage : harness::kExitMachine;
  }
}
