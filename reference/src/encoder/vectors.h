#pragma once

#include <cstdint>
#include <vector>

#include <cuinfer_reference/element.h>

namespace cuinfer::reference::encoder {

inline std::vector<double> widened(Array array, int64_t count, int64_t offset = 0) {
  std::vector<double> values(count);
  array.read(offset, 1, values);
  return values;
}

}  // namespace cuinfer::reference::encoder
