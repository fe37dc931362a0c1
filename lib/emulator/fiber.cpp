#include "emulator/fiber.h"

#include <boost/context/protected_fixedsize_stack.hpp>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace cuinfer::emulator {
namespace {

namespace context = boost::context::detail;

constexpr size_t kStackBytes = size_t{128} * 1024;

#ifdef __SANITIZE_ADDRESS__
constexpr auto start_switch = __sanitizer_start_switch_fiber;
constexpr auto finish_switch = __sanitizer_finish_switch_fiber;
constexpr auto forget_frames = __asan_unpoison_memory_region;
#else
void start_switch(void** /*fake_stack*/, const void* /*bottom*/, size_t /*size*/) {}
void finish_switch(void* /*fake_stack*/, const void** /*bottom*/, size_t* /*size*/) {}
void forget_frames(const void* /*bottom*/, size_t /*size*/) {}
#endif

}  // namespace

Fiber::Fiber() : stack_(boost::context::protected_fixedsize_stack(kStackBytes).allocate()) {}

Fiber::~Fiber() {
  forget_frames(stack_bottom(), kStackBytes);
  boost::context::protected_fixedsize_stack(kStackBytes).deallocate(stack_);
}

std::byte* Fiber::stack_bottom() const { return static_cast<std::byte*>(stack_.sp) - kStackBytes; }

void Fiber::restart(void (*body)()) {
  forget_frames(stack_bottom(), kStackBytes);
  // Stacks start at different offsets in their pages, or their tops would share a few cache sets.
  const size_t stagger = reinterpret_cast<size_t>(stack_.sp) / 4096 % 61 * 64;
  body_ = body;
  own_ = context::make_fcontext(static_cast<std::byte*>(stack_.sp) - stagger, kStackBytes - stagger,
                                enter);
}

void Fiber::resume() {
  void* fake_stack = nullptr;
  start_switch(&fake_stack, stack_bottom(), kStackBytes);
  own_ = context::jump_fcontext(own_, this).fctx;
  finish_switch(fake_stack, nullptr, nullptr);
}

void Fiber::suspend() {
  start_switch(&fake_stack_, scheduler_bottom_, scheduler_size_);
  arrive(context::jump_fcontext(scheduler_, nullptr));
}

void Fiber::enter(context::transfer_t from) {
  auto* fiber = static_cast<Fiber*>(from.data);
  fiber->arrive(from);
  fiber->body_();
}

void Fiber::arrive(context::transfer_t from) {
  finish_switch(fake_stack_, &scheduler_bottom_, &scheduler_size_);
  scheduler_ = from.fctx;
}

}  // namespace cuinfer::emulator
