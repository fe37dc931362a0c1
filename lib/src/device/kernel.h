// What every kernel file includes: the primitives of this build, and launch().
//
// A kernel is a struct that holds its arguments and has
//   static constexpr int kThreads, kBlocksPerMultiprocessor;  // the second limits registers
//   CUINFER_DEVICE void operator()() const;
// Neither compiler fuses a * b + c in this library. Write fmaf() where that is wanted.
#pragma once

#include <climits>
#include <cmath>
#include <cstdint>

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "core/error.h"
#include "core/types.h"
#include "device/card.h"

#ifdef CUINFER_EMULATED
#define CUINFER_DEVICE inline
#include "emulator/primitives.h"
#else
#define CUINFER_DEVICE __device__ __forceinline__
#include "device/cuda/primitives.cuh"
#endif

namespace cuinfer {

constexpr int kWarpSize = 32;

CUINFER_DEVICE int lane_index() {
  return static_cast<int>(static_cast<unsigned>(thread_index()) % kWarpSize);
}
CUINFER_DEVICE int warp_index() {
  return static_cast<int>(static_cast<unsigned>(thread_index()) / kWarpSize);
}

// 2^31 blocks of any of our kernels would work on more memory than a GPU has.
template <class Kernel>
void launch(const Kernel& kernel, int64_t blocks, int shared_bytes, cudaStream_t stream) {
  if (blocks > INT_MAX) {
    fail(CUINFER_STATUS_NOT_SUPPORTED, "the problem needs %ld blocks, more than a grid holds",
         blocks);
  }
  launch_blocks(kernel, static_cast<int>(blocks), shared_bytes, stream);
}

}  // namespace cuinfer
