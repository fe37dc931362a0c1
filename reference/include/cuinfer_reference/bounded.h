// What a reference returns for each output element.
#pragma once

#include <cstdint>

namespace cuinfer::reference {

// The result before its last rounding, in units of the stored element, and how far a correct fp32
// evaluation can be from it. A stored element is right if and only if it lies between the roundings
// of value - bound and value + bound. A bound of zero allows one answer, ties included.
struct Bounded {
  double value = 0;
  double bound = 0;
};

// The rows [begin, end) of a result. Each op says what its rows are.
struct Rows {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};

}  // namespace cuinfer::reference
