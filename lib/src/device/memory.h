// Device memory that outlives a call, and copies to and from it. The emulator has a twin of each.
#pragma once

#include <cstddef>
#include <memory>

#include <cuda_runtime.h>

namespace cuinfer {

struct FreeDeviceMemory {
  void operator()(void* memory) const;
};
using DeviceMemory = std::unique_ptr<void, FreeDeviceMemory>;

// Aligned to 256 bytes.
DeviceMemory allocate_device_memory(size_t bytes);

// Either side may be host or device memory.
void queue_copy(void* to, const void* from, size_t bytes, cudaStream_t stream);

void queue_zeros(void* memory, size_t bytes, cudaStream_t stream);

void wait_for_stream(cudaStream_t stream);

}  // namespace cuinfer
