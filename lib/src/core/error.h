// Errors inside the library are exceptions; api_call() turns them into statuses at its edge.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include <ixinfer/core.h>

namespace cuinfer {

class Error : public std::runtime_error {
 public:
  Error(cuinferStatus_t status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  cuinferStatus_t status() const { return status_; }

 private:
  cuinferStatus_t status_;
};

// Throws an Error whose message is formatted as by printf.
[[noreturn]] __attribute__((format(printf, 2, 3))) void fail(cuinferStatus_t status,
                                                             const char* format, ...);

// Each of these throws BAD_PARAM, naming the argument.
void require_pointer(const void* pointer, const char* name);
void require_size(int64_t size, const char* name);
void require_positive(float value, const char* name);  // and finite
void require_enum(int value, int last, const char* name);
// The product of the sizes, which must be small enough to count bytes with.
int64_t element_count(std::initializer_list<int64_t> sizes);

#define CUINFER_REQUIRE_POINTER(argument) \
  ::cuinfer::require_pointer(static_cast<const void*>(argument), #argument)
#define CUINFER_REQUIRE_SIZE(argument) ::cuinfer::require_size(argument, #argument)

// For a catch block: keeps the exception's message for this thread and gives its status.
cuinferStatus_t record_current_exception() noexcept;

template <class Body>
cuinferStatus_t api_call(Body&& body) noexcept {
  try {
    std::forward<Body>(body)();
    return CUINFER_STATUS_SUCCESS;
  } catch (...) {
    return record_current_exception();
  }
}

}  // namespace cuinfer
