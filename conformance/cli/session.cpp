#include "conformance/cli/session.h"

#include <malloc.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <set>

#include <fmt/format.h>

#include "conformance/core/chain.h"
#include "conformance/core/errors.h"
#include "conformance/core/text.h"
#include "reports/files.h"
#include "reports/html.h"
#include "reports/results_file.h"
#include "reports/verdict.h"

namespace cuinfer::harness {
namespace {

void add_functions_of(const Case& test, std::set<std::string>& functions) {
  if (test.op->problem) {
    functions.insert(test.op->problem(test.args)->plan().function);
    return;
  }
  for (const Step& step : test.op->chain(test.args).steps) add_functions_of(step.whole, functions);
}

std::vector<Implementation> implementations_for(const Library& library,
                                                std::span<const SuiteCase> cases) {
  std::set<std::string> functions;
  for (const SuiteCase& entry : cases) add_functions_of(entry.test, functions);
  std::vector<Implementation> all;
  for (const std::string& function : functions) {
    for (const Implementation& listed : library.implementations(function)) all.push_back(listed);
  }
  return all;
}

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  char text[32] = {};
  std::strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
  return text;
}

}  // namespace

const char* project_version() { return CUINFER_PROJECT_VERSION; }

int guarded_main(const char* program, const std::function<int()>& body) {
  // The reference's temporaries then come from memory that is already mapped.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_TOP_PAD, 64 << 20);

  const auto stop = [program](const std::string& message, ExitCode code) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s: %s\n", program, message.c_str());
    return code;
  };
  try {
    return body();
  } catch (const UsageError& error) {
    return stop(error.what(), kExitUsage);
  } catch (const std::filesystem::filesystem_error& error) {
    return stop(error.what(), kExitUsage);
  } catch (const MachineError& error) {
    return stop(error.what(), kExitMachine);
  } catch (const std::system_error& error) {  // such as no more threads
    return stop(error.what(), kExitMachine);
  } catch (const std::bad_alloc&) {
    return stop("out of host memory", kExitMachine);
  } catch (const MissingSymbol& symbol) {
    return stop(std::string("the library has no ") + symbol.what(), kExitFailed);
  } catch (const DeviceLost& fault) {
    return stop(std::string("the GPU stopped: ") + fault.what(), kExitFailed);
  } catch (const std::exception& error) {
    return stop(std::string("internal error: ") + error.what(), kExitFailed);
  }
}

void keep_cases_of(const std::string& forced, const Library& library, Selection& selection) {
  if (forced.empty()) return;
  selection.left_out_by_filter += std::erase_if(selection.cases, [&](const SuiteCase& entry) {
    return std::ranges::count(implementations_for(library, {&entry, 1}), forced,
                              &Implementation::name) == 0;
  });
}

std::vector<std::string> survey_implementations(const Library& library, const Selection& selection,
                                                const std::string& forced) {
  std::set<std::string> here;
  std::set<std::string> elsewhere;
  for (const auto& [name, runs_here] : implementations_for(library, selection.cases)) {
    (runs_here ? here : elsewhere).insert(name);
  }
  if (!forced.empty() && !here.contains(forced)) {
    throw UsageError(
        fmt::format("--impl {}: {}; {}", forced,
                    elsewhere.contains(forced) ? "it cannot run here"
                                               : "no selected case has such an implementation",
                    here.empty() ? "the library lists none"
                                 : "the choices are " + join({here.begin(), here.end()}, ", ")));
  }
  return {elsewhere.begin(), elsewhere.end()};
}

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

Session::Session(const std::string& program, int argc, const char* const* argv,
                 const SelectFlags& flags)
    : flags_(flags), invoked_as_(shell_quote(argv[0])), start_(std::chrono::steady_clock::now()) {
  require_outputs({flags.out, flags.html}, {flags.suite, flags.backend.library});
  results_.program = program;
  results_.version = project_version();
  results_.command = invoked_as_;
  for (int i = 1; i < argc; ++i) results_.command += " " + shell_quote(argv[i]);
  results_.seed = flags.seed;
  results_.started = utc_now();
}

void Session::record(const Selection& selection) {
  results_.suite = selection.suite;
  results_.tier = name_of(selection.tier);
  results_.left_out_by_tier = selection.left_out_by_tier;
  results_.left_out_by_filter = selection.left_out_by_filter;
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
          .reproduce = command};
}

void Session::stop_clock() {
  if (results_.seconds > 0) return;
  results_.seconds =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

int Session::finish() {
  stop_clock();
  if (!flags_.out.empty()) reports::write_results(flags_.out, results_);
  if (!flags_.html.empty()) reports::write_html(flags_.html, results_);
  return reports::verdict_of(results_).exit_code;
}

}  // namespace cuinfer::harness
