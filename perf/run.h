// A run of perf, from its flags to its exit code.
#pragma once

#include <string>

#include "conformance/suite/select.h"

namespace cuinfer::perf {

struct Flags {
  harness::SelectFlags select;
  std::string cache;
  int samples = 8;
  bool peers = false;
  bool once = false;
};

// The command line goes into the results.
int run(Flags flags, int argc, const char* const* argv);

}  // namespace cuinfer::perf
