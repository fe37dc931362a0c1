// What a run amounts to. The terminal summary, the exit code, JUnit and HTML all take it from here.
#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include "conformance/core/errors.h"
#include "reports/results.h"

namespace cuinfer::reports {

enum class Outcome {
  passed,        // exit 0
  failed,        // exit 1: see Verdict::failures
  incomplete,    // exit 3: the run stopped before its last case
  nothing_ran,   // exit 2: no case was selected, or none got as far as being judged
  inconclusive,  // exit 3: too many comparisons of speed could not be decided
};

std::string_view name_of(Outcome outcome);

struct Verdict {
  Outcome outcome = Outcome::nothing_ran;
  harness::ExitCode exit_code = harness::kExitUsage;
  // Cases that count as one or are slower (or a model's layers that disagree), cases of the
  // baseline that are missing, planted faults that survived, missing or doubled shards, and
  // minimums of accuracy that a model misses.
  int64_t failures = 0;
  int64_t elements_judged = 0;
  std::array<int64_t, kStates.size()> by_state{};
  std::array<int64_t, kChanges.size()> by_change{};

  std::string headline;  // "Passed on NVIDIA H100", "Failed on the CPU emulator, not on a GPU"
  std::string counts;    // "2,014 cases: 2,010 passed, 4 skipped"
  // Whole sentences on shards, planted faults, comparisons of speed, execution checks and a model's
  // accuracy.
  std::vector<std::string> findings;
  // Whole sentences on what the verdict does not cover, then the run's own notes.
  std::vector<std::string> caveats;

  int64_t count(State state) const { return by_state[static_cast<size_t>(state)]; }
  int64_t count(Change change) const { return by_change[static_cast<size_t>(change)]; }
  int64_t compared() const { return std::reduce(by_change.begin(), by_change.end()); }
};

// A failed or vacuous case always is; another state is when `counts_as_failure` says so.
bool is_failure(const CaseResult& result);

// Fails the run, though the case's output may be right.
bool is_slower(const CaseResult& result);

// Whether every selected case has a result. Only then can a planted fault be said to have survived.
bool is_whole(const Results& results);

// Why the results cannot stand for their whole selection on one card, as a baseline must; empty if
// they can. A clause, such as "it is only shard 2 of 4".
std::string why_partial(const Results& results);

Verdict verdict_of(const Results& results);

// The end of a run on a terminal: caveats, findings, counts and time, then the headline.
std::string summary_text(const Results& results);

}  // namespace cuinfer::reports
