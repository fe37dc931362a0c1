// A crash in the library under test, which must not take the results of a run with it.
#pragma once

#include <functional>
#include <string>

namespace cuinfer::harness {

// Handles the signals of a crash, but for those that a sanitizer has taken.
void watch_for_crashes();

// Runs `call`. Returns the name of the signal if it crashed, else nothing. The call is then
// abandoned with whatever locks and memory it held, so the run should end soon.
std::string catch_crash(const std::function<void()>& call);
bool library_has_crashed();

// While it lives, a crash on this thread that ends the process prints `command` first. That is an
// abort, which may come from inside the allocator, or a crash outside catch_crash().
class CrashNote {
 public:
  explicit CrashNote(const std::string& command);
  ~CrashNote();
  CrashNote(const CrashNote&) = delete;
  CrashNote& operator=(const CrashNote&) = delete;
};

}  // namespace cuinfer::harness
