#include "conformance/cli/command_line.h"
#include "conformance/cli/session.h"
#include "conformance/core/errors.h"
#include "perf/run.h"

int main(int argc, char** argv) {
  using namespace cuinfer;
  return harness::guarded_main("perf", [&]() -> int {
    perf::Flags flags;
    harness::CommandLine line(
        "perf",
        "Times the library's calls and checks what they wrote. Without a GPU it times the CPU "
        "reference. '--impl all' times each implementation that accepts a case.",
        {"cuda", "cpu", "emulated"}, flags.select);
    line.add("--peers", flags.peers, "Also time cuBLASLt's products and PyTorch's encoder");
    line.add("--cache", flags.cache, "warm|cold", "The cache's state, whatever the suite says");
    line.add("--samples", flags.samples, "Samples of each case, rounded up to even (default 8)");
    line.add("--once", flags.once, "Make and check each call once, without graphs, for a profiler");
    if (!line.parse(argc, argv)) return harness::kExitPassed;
    return perf::run(flags, argc, argv);
  });
}
