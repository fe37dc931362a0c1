#include "conformance/core/crash.h"

#include <unistd.h>

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <memory>
#include <vector>

namespace cuinfer::harness {
namespace {

std::atomic<bool> has_crashed = false;
thread_local sigjmp_buf* way_out = nullptr;
thread_local const char* noted_command = nullptr;

void on_crash(int signal) {
  if (way_out != nullptr && signal != SIGABRT) siglongjmp(*way_out, signal);
  if (noted_command != nullptr) {
    for (const char* text : {"\ncrashed in: ", noted_command, "\n"}) {
      if (write(STDERR_FILENO, text, std::strlen(text)) < 0) break;
    }
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// Where the handler runs, since the crash may be an overflow of the thread's own stack.
class SignalStack {
 public:
  SignalStack() {
    sigaltstack(nullptr, &before_);
    const stack_t own{.ss_sp = memory_.data(), .ss_size = memory_.size()};
    if ((before_.ss_flags & SS_DISABLE) != 0) sigaltstack(&own, nullptr);
  }
  ~SignalStack() {
    if ((before_.ss_flags & SS_DISABLE) != 0) sigaltstack(&before_, nullptr);
  }

 private:
  std::vector<char> memory_ = std::vector<char>(1 << 17);
  stack_t before_{};
};

}  // namespace

void watch_for_crashes() {
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_DFL) continue;
    action.sa_handler = on_crash;
    action.sa_flags = SA_ONSTACK;
    sigaction(signal, &action, nullptr);
  }
}

std::string catch_crash(const std::function<void()>& call) {
  thread_local const SignalStack stack;
  sigjmp_buf here;
  const std::shared_ptr<void> forget(nullptr, [](void*) { way_out = nullptr; });
  if (const int signal = sigsetjmp(here, /*savemask=*/1); signal != 0) {
    has_crashed = true;
    return strsignal(signal);
  }
  way_out = &here;
  call();
  return {};
}

bool library_has_crashed() { return has_crashed; }

CrashNote::CrashNote(const std::string& command) { noted_command = command.c_str(); }

CrashNote::~CrashNote() { noted_command = nullptr; }

}  // namespace cuinfer::harness
