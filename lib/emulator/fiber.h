// A stack of its own for one emulated thread, and the switches to and from it.
#pragma once

#include <cstddef>

#include <boost/context/detail/fcontext.hpp>
#include <boost/context/stack_context.hpp>

namespace cuinfer::emulator {

// This uses Boost's bare context switch. Its fiber class unwinds an abandoned stack by throwing
// through it and cannot be started again, and we start millions of threads on the same stacks.
class Fiber {
 public:
  Fiber();
  ~Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  // Abandons whatever the fiber was doing; the next resume() calls `body`, which must not return.
  void restart(void (*body)());
  void resume();   // from the scheduler
  void suspend();  // from inside the fiber

 private:
  static void enter(boost::context::detail::transfer_t from);
  void arrive(boost::context::detail::transfer_t from);
  std::byte* stack_bottom() const;

  boost::context::stack_context stack_;
  void (*body_)() = nullptr;
  boost::context::detail::fcontext_t own_ = nullptr;
  boost::context::detail::fcontext_t scheduler_ = nullptr;
  // AddressSanitizer must be told of each change of stack.
  void* fake_stack_ = nullptr;
  const void* scheduler_bottom_ = nullptr;
  size_t scheduler_size_ = 0;
};

}  // namespace cuinfer::emulator
