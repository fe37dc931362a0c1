// What conformance and perf both do before and after their cases.
#pragma once

#include <chrono>
#include <string>

#include "conformance/run/exit.h"
#include "conformance/run/flags.h"
#include "conformance/suite/select.h"
#include "reports/results.h"

namespace cuinfer::harness {

const char* project_version();

class Session {
 public:
  // Starts the clock, fills the header of the results, and checks that the output files and
  // `other_outputs` can be written, and replace none of `inputs`, the suite or the library. `flags`
  // must outlive it.
  Session(const std::string& program, int argc, const char* const* argv, const SelectFlags& flags,
          RunFlags run = {}, std::vector<std::string> inputs = {},
          const std::vector<std::string>& other_outputs = {});

  const SelectFlags& select_flags() const { return flags_; }
  const RunFlags& run_flags() const { return run_; }
  // Beside the first output that is a file; empty if none is.
  std::string journal_path() const;

  reports::Results& results() { return results_; }
  // Notes the suite, the tier and what was left out.
  void record(const Selection& selection);

  // A result with id, op, family, label and the command that runs the case alone. Set
  // results().machine first: the command names its back end.
  reports::CaseResult begin_case(const SuiteCase& entry) const;

  double seconds() const;  // of this process
  // With those of the run that it resumes.
  double total_seconds() const { return earlier_seconds_ + seconds(); }
  void add_earlier_seconds(double seconds) { earlier_seconds_ += seconds; }

  // Sets results().seconds, the first time that it is called.
  void stop_clock();
  // Stops the clock, writes the output files, removes the journal if no case is left, and returns
  // the exit code that the results call for.
  int finish();

 private:
  std::vector<std::string> outputs() const;

  const SelectFlags& flags_;
  RunFlags run_;
  std::string invoked_as_;
  double earlier_seconds_ = 0;
  std::chrono::steady_clock::time_point start_;
  reports::Results results_;
};

}  // namespace cuinfer::harness
