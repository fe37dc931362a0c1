#include "conformance/cli/interrupt.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace cuinfer::harness {
namespace {

constexpr unsigned kGraceSeconds = 10;

std::atomic<int> held_signal = 0;

// A signal that the parent has us ignore stays ignored.
void handle_interrupts(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM}) {
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

void end_by_held_signal(int /*alarm*/) { std::raise(held_signal); }

void hold(int signal) {
  held_signal = signal;
  handle_interrupts(SIG_DFL);
  std::signal(SIGALRM, end_by_held_signal);
  alarm(kGraceSeconds);
  constexpr char kNotice[] = "\nFinishing the running cases. Interrupt again to quit at once.\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kNotice, sizeof kNotice - 1);
}

}  // namespace

InterruptWatch::InterruptWatch() { handle_interrupts(hold); }

InterruptWatch::~InterruptWatch() {
  handle_interrupts(SIG_DFL);
  alarm(0);
}

bool interrupted() { return held_signal != 0; }

void end_if_interrupted() {
  if (interrupted()) std::raise(held_signal);
}

}  // namespace cuinfer::harness
