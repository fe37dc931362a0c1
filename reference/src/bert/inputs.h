// Reading the inputs of the BERT steps.
#pragma once

#include <cstdint>
#include <vector>

#include <cuinfer_reference/element.h>

namespace cuinfer::reference::bert {

// `size` elements from `first`; zeros if the array was left out.
inline std::vector<double> read_vector(const Array& array, int64_t first, int64_t size) {
  std::vector<double> values(size);
  if (array) array.read(first, 1, values);
  return values;
}

}  // namespace cuinfer::reference::bert
