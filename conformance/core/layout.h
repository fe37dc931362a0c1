// Walks over a tensor's elements in stretches, with no index arithmetic for each element.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "conformance/core/tensor.h"

namespace cuinfer::harness {

// Whether logical order is memory order, with no gaps.
bool is_row_major(const TensorSpec& spec);

// Whether it is certain that no two indices share an address.
bool has_distinct_addresses(const TensorSpec& spec);

bool has_gaps(const TensorSpec& spec);

// The same addresses in an order that is quick to walk, for work that does not depend on indices.
TensorSpec in_memory_order(const TensorSpec& spec);

// The index along each axis of the element with this row-major index.
std::vector<int64_t> coordinates_of(const TensorSpec& spec, int64_t index);

// Covers `count` elements from row-major index `first` with calls of
// visit(elements done so far, offset, stride, length). All four count elements.
template <typename Visit>
void for_each_stretch(const TensorSpec& spec, int64_t first, int64_t count, const Visit& visit) {
  if (count == 0) return;
  if (is_row_major(spec)) {
    visit(int64_t{0}, first, int64_t{1}, count);
    return;
  }
  const Axis& last = spec.axes.back();
  const int64_t block = last.block > 0 ? last.block : last.size;
  int64_t column = first % last.size;
  for (int64_t done = 0; done < count; column = 0) {
    int64_t block_start =
        spec.offset_of(first + done - column) + column / block * last.block_stride;
    for (int64_t within = column % block; column < last.size && done < count; within = 0) {
      const int64_t length = std::min({block - within, last.size - column, count - done});
      visit(done, block_start + within * last.stride, last.stride, length);
      block_start += last.block_stride;
      column += length;
      done += length;
    }
  }
}

// These take the bytes of two tensors of one spec, and pass over the gaps.
void copy_elements(const TensorSpec& spec, std::byte* to, const std::byte* from);
bool same_elements(const TensorSpec& spec, const std::byte* one, const std::byte* other);

}  // namespace cuinfer::harness
