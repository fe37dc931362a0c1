// The flags of conformance.
#pragma once

#include <optional>
#include <string>

#include "conformance/core/run_case.h"
#include "conformance/model/model.h"
#include "conformance/run/flags.h"
#include "conformance/suite/select.h"

namespace cuinfer::harness {

struct ConformanceFlags {
  SelectFlags select;  // its back end is named
  RunFlags run;
  CaseOptions options;
  int jobs = 1;
  int fuzz = 0;
  bool fail_fast = false;
  bool strict = false;
  bool mutate = false;
  bool no_shrink = false;
  bool list_ops = false;
  std::string expect;
  ModelFlags model;
};

// Nothing if it has answered --help or --version. Throws UsageError.
std::optional<ConformanceFlags> parse_flags(int argc, const char* const* argv);

// Our own build must support every case.
inline bool runs_own_library(const ConformanceFlags& flags) {
  return flags.select.backend.library.empty() && flags.select.backend.name != "cudnn";
}

}  // namespace cuinfer::harness
