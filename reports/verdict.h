// What a run amounts to. The terminal summary, the exit code, JUnit and HTML all take it from here.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "conformance/core/errors.h"
#include "reports/results.h"

namespace cuinfer::reports {

enum class Outcome {
  passed,       // exit 0
  failed,       // exit 1: a case counts as a failure, or a layer of the model disagrees
  incomplete,   // exit 3: nothing failed, but the run stopped before its last case
  nothing_ran,  // exit 2: no case was selected, or none got as far as being judged
};

std::string_view name_of(Outcome outcome);

struct Verdict {
  Outcome outcome = Outcome::nothing_ran;
  harness::ExitCode exit_code = harness::kExitUsage;
  int64_t failures = 0;  // cases that count as one, or a model's layers that disagree
  int64_t elements_judged = 0;
  std::array<int64_t, kStates.size()> by_state{};

  std::string headline;  // "Passed on NVIDIA H100", "Failed on the CPU emulator, not on a GPU"
  std::string counts;    // "2,014 cases: 2,010 passed, 4 skipped"
  // Whole sentences on what the verdict does not cover, then the run's own notes.
  std::vector<std::string> caveats;

  int64_t count(State state) const { return by_state[static_cast<size_t>(state)]; }
};

// A failed or vacuous case always is; another state is when `counts_as_failure` says so.
bool is_failure(const CaseResult& result);

Verdict verdict_of(const Results& results);

// The end of a run on a terminal: caveats, counts and time, then the headline, a line each.
std::string summary_text(const Results& results);

}  // namespace cuinfer::reports
