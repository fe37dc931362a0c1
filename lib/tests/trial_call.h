// One call of any API function, on arguments that are made for it and watched for changes.
#pragma once

#include <map>
#include <string>

#include "tests/declared_api.h"

namespace cuinfer::test {

inline constexpr size_t kArrayBytes = 4096;
inline constexpr size_t kLargeArrayBytes = 1 << 20;

// A loaded build. Its arrays are managed memory on a GPU, which serves host arguments too.
class Library {
 public:
  Library(const std::string& path, bool on_gpu);
  ~Library();
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  void* address_of(const std::string& function) const;
  char* memory() const { return memory_; }
  void wait() const;

 private:
  void* library_;
  bool on_gpu_;
  char* memory_ = nullptr;
};

// Values by parameter or field. Left out, a number is 1, a flag false, an enum 0, an array full of
// positive values, and a handle or descriptor valid. Besides a number, or numbers as in "0,1",
// whose last fills the rest of an array with int32, a value can be "null", "large" for the one
// array of kLargeArrayBytes, the text of a `const char*`, or for a descriptor "unset" or arguments
// of its setter, as in "dataType:0,c:4".
using Values = std::map<std::string, std::string>;

struct Outcome {
  int status = 0;
  std::string message;  // empty unless this call set it
  std::string changed;  // the arguments whose memory or state it changed
};

Outcome trial_call(const Library& library, const std::string& function, const Values& values);

// Whether an argument of this type is created, and then set.
bool is_descriptor(const Parameter& parameter);

}  // namespace cuinfer::test
