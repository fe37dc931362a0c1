// The exit codes of all programs, and the exceptions that lead to them.
#pragma once

#include <stdexcept>

namespace cuinfer::harness {

enum ExitCode { kExitPassed = 0, kExitFailed = 1, kExitUsage = 2, kExitMachine = 3 };

// A flag, file or case that the user must correct.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The machine is at fault, so the run is worth a retry.
struct MachineError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The library under test does not export a function. what() is the function's name.
struct MissingSymbol : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace cuinfer::harness
