// The library's calls into the CUDA runtime.
#pragma once

#include <atomic>
#include <cstdint>

#include <cuda_runtime.h>

namespace cuinfer {

// What is known of one kernel, with a bit for each device.
struct KernelState {
  std::atomic<uint64_t> prepared;
  std::atomic<uint64_t> may_start_early;
};

struct KernelLaunch {
  const void* entry;
  const void* argument;  // the kernel's one parameter
  int blocks;
  int threads;
  int shared_bytes;
  int cluster_blocks;
  KernelState* state;
};

void launch_on_gpu(const KernelLaunch& launch, cudaStream_t stream);

// A driver function, found at run time so that the library loads on a machine with no driver.
void* driver_function(const char* name);

}  // namespace cuinfer
