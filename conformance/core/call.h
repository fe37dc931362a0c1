// One call of the library, from start to finish.
#pragma once

#include <mutex>
#include <span>
#include <string>

#include "conformance/core/op.h"

namespace cuinfer::harness {

struct Completion {
  cuinferStatus_t status = CUINFER_STATUS_SUCCESS;
  std::string fault;  // on the GPU; the device is of no more use after one
};

// Makes the call and waits for it. On a GPU, threads take turns at this, because a fault shows in
// every stream and could not otherwise be laid at one call's door. Throws DeviceLost if the fault
// was there before.
Completion call_and_wait(Device& device, const Call& call);

// That turn, for a call that needs no device. It locks nothing unless `on_gpu`.
std::unique_lock<std::mutex> take_turn(bool on_gpu);

// The problem's call, and then those of its stages on the implementation that it ran. They end any
// forcing.
Call bind_with_stages(const Problem& problem, Device& device, std::span<void* const> pointers);

}  // namespace cuinfer::harness
