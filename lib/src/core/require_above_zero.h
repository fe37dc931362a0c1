#pragma once

#include "core/error.h"

namespace cuinfer {

// Throws BAD_PARAM, naming the argument.
inline void require_above_zero(int64_t value, const char* name) {
  if (value < 1) fail(CUINFER_STATUS_BAD_PARAM, "%s %ld is not positive", name, value);
}

}  // namespace cuinfer
