// Ctrl-C and SIGTERM, after which a run still reports the cases that it has finished.
#pragma once

namespace cuinfer::harness {

// While it lives, the first such signal only sets interrupted(). The process still ends by it at a
// second one, or after ten seconds, since a case may hang.
class InterruptWatch {
 public:
  InterruptWatch();
  ~InterruptWatch();
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;
};

bool interrupted();

// Ends the process by the signal that was held back, if any, so that a calling script stops too.
void end_if_interrupted();

}  // namespace cuinfer::harness
