#include "conformance/cli/session.h"

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <set>

#include <fmt/format.h>

#include "conformance/core/errors.h"
#include "conformance/core/text.h"
#include "reports/files.h"
#include "reports/html.h"
#include "reports/junit.h"
#include "reports/markdown.h"
#include "reports/results_file.h"
#include "reports/verdict.h"

namespace cuinfer::harness {
namespace {

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  char text[32] = {};
  std::strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
  return text;
}

// Throws UsageError unless each output can be written and is a file of its own. Skips empty paths.
void require_outputs(const std::vector<std::string>& outputs,
                     const std::vector<std::string>& inputs) {
  std::set<std::filesystem::path> taken;
  const auto take = [&](const std::string& path) {
    std::error_code error;  // a path that has no canonical form is a pipe, or will be refused
    const auto canonical =
        std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
    return error || canonical.string().starts_with("/dev/") || taken.insert(canonical).second;
  };
  for (const std::string& path : inputs) {
    if (!path.empty() && std::filesystem::exists(path)) take(path);
  }
  for (const std::string& path : outputs) {
    if (path.empty()) continue;
    if (!take(path)) {
      throw UsageError(path + " is named twice, so one file would replace the other");
    }
    reports::require_writable(path);
  }
}

}  // namespace

const char* project_version() { return CUINFER_PROJECT_VERSION; }

Session::Session(const std::string& program, int argc, const char* const* argv,
                 const SelectFlags& flags, RunFlags run, std::vector<std::string> inputs,
                 const std::vector<std::string>& other_outputs)
    : flags_(flags),
      run_(std::move(run)),
      invoked_as_(shell_quote(argv[0])),
      start_(std::chrono::steady_clock::now()) {
  inputs.insert(inputs.end(), {flags.suite, flags.backend.library, run_.rerun_failed});
  std::vector<std::string> written = outputs();
  written.push_back(journal_path());
  written.insert(written.end(), other_outputs.begin(), other_outputs.end());
  require_outputs(written, inputs);
  if (run_.resume && journal_path().empty()) {
    throw UsageError("--resume needs the --out file of the run, beside which its journal is");
  }
  results_.program = program;
  results_.version = project_version();
  results_.command = invoked_as_;
  for (int i = 1; i < argc; ++i) results_.command += " " + shell_quote(argv[i]);
  results_.seed = flags.seed;
  results_.started = utc_now();
}

std::vector<std::string> Session::outputs() const {
  return {flags_.out, flags_.html, run_.junit, run_.markdown};
}

std::string Session::journal_path() const {
  for (const std::string& path : outputs()) {
    if (!path.empty() && !reports::is_stream(path)) return path + ".journal";
  }
  return {};
}

void Session::record(const Selection& selection) {
  results_.suite = selection.suite;
  results_.tier = name_of(selection.tier);
  results_.left_out_by_tier = selection.left_out_by_tier;
  results_.left_out_by_filter = selection.left_out_by_filter;
  if (!run_.rerun_failed.empty()) {
    results_.notes.push_back("Only cases that failed in " + run_.rerun_failed + " were run.");
  }
}

reports::CaseResult Session::begin_case(const SuiteCase& entry) const {
  // The id is always quoted, so that the text around it is the same for every case.
  const std::string id = shell_quote(entry.id);
  std::string command =
      fmt::format("{} --case {} --backend {}", invoked_as_,
                  id.starts_with('\'') ? id : "'" + id + "'", results_.machine.backend);
  if (!flags_.backend.library.empty()) {
    command += " --library " + shell_quote(flags_.backend.library);
  }
  if (flags_.backend.device != 0) command += fmt::format(" --device {}", flags_.backend.device);
  if (flags_.backend.exact_allocations) command += " --no-guards";
  if (!flags_.implementation.empty()) command += " --impl " + shell_quote(flags_.implementation);
  if (flags_.seed != 0) command += fmt::format(" --seed {}", flags_.seed);
  return {.id = entry.id,
          .op = entry.test.op->name,
          .family = entry.test.op->family,
          .label = entry.label,
          .network = entry.network,
          .repeat = entry.repeat,
          .reproduce = command};
}

double Session::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Session::stop_clock() {
  if (results_.seconds == 0) results_.seconds = total_seconds();
}

int Session::finish() {
  stop_clock();
  if (!flags_.out.empty()) reports::write_results(flags_.out, results_);
  if (!flags_.html.empty()) reports::write_html(flags_.html, results_);
  if (!run_.junit.empty()) reports::write_junit(run_.junit, results_);
  if (!run_.markdown.empty()) reports::write_markdown(run_.markdown, results_);
  if (results_.not_run + results_.left_out_by_time == 0 && !journal_path().empty()) {
    std::filesystem::remove(journal_path());
  }
  return reports::verdict_of(results_).exit_code;
}

}  // namespace cuinfer::harness
