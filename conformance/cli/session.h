// What conformance and perf both do before and after their cases.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "conformance/suite/select.h"
#include "reports/results.h"

namespace cuinfer::harness {

const char* project_version();

// Throws UsageError unless each output can be written and is a file of its own. Skips empty paths.
void require_outputs(const std::vector<std::string>& outputs,
                     const std::vector<std::string>& inputs);

// Returns body's exit code. An exception becomes a message on stderr and the code that it means.
int guarded_main(const char* program, const std::function<int()>& body);

// For --impl: leaves out the cases that call no function with an implementation of that name.
void keep_cases_of(const std::string& forced, const Library& library, Selection& selection);

// Throws UsageError if --impl names nothing that runs here in a function of the selected cases.
// Returns the implementations of those functions that cannot run here, for Machine.
std::vector<std::string> survey_implementations(const Library& library, const Selection& selection,
                                                const std::string& forced);

class Session {
 public:
  // Starts the clock, fills the header of the results, and checks that --out and --html can be
  // written. `flags` must outlive the session.
  Session(const std::string& program, int argc, const char* const* argv, const SelectFlags& flags);

  reports::Results& results() { return results_; }
  // Notes the suite, the tier and what was left out.
  void record(const Selection& selection);

  // A result with id, op, family, label and the command that runs the case alone. Set
  // results().machine first: the command names its back end.
  reports::CaseResult begin_case(const SuiteCase& entry) const;

  // Sets results().seconds, the first time that it is called.
  void stop_clock();
  // Stops the clock, writes --out and --html, and returns the exit code that the results call for.
  int finish();

 private:
  const SelectFlags& flags_;
  std::string invoked_as_;
  std::chrono::steady_clock::time_point start_;
  reports::Results results_;
};

}  // namespace cuinfer::harness
