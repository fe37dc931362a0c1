// Timing on the device, for the calls that search. The emulator has a twin.
#pragma once

#include <functional>

#include <cuda_runtime.h>

namespace cuinfer {

// Of the work that `queue` puts on the stream. It waits for that.
float milliseconds_of(const std::function<void()>& queue, cudaStream_t stream);

bool is_being_captured(cudaStream_t stream);

}  // namespace cuinfer
