#pragma once

#include <ixinfer/core.h>

#include "core/error.h"

struct cuinferContext {
  cudaStream_t stream = nullptr;
};

namespace cuinfer {

inline cudaStream_t stream_of(cuinferHandle_t handle) {
  CUINFER_REQUIRE_POINTER(handle);
  return handle->stream;
}

}  // namespace cuinfer
