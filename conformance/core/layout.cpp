#include "conformance/core/layout.h"

#include <atomic>
#include <cstring>

#include "conformance/core/parallel.h"

namespace cuinfer::harness {
namespace {

void sort_by_falling_stride(std::vector<Axis>& axes) {
  std::sort(axes.begin(), axes.end(),
            [](const Axis& one, const Axis& other) { return one.stride > other.stride; });
}

// Calls visit(offset, length), in bytes and from many threads, for ranges that hold only elements.
template <typename Visit>
void for_each_byte_range(const TensorSpec& spec, const Visit& visit) {
  const TensorSpec order = in_memory_order(spec);
  const int64_t size = size_of(spec.type);
  const int64_t chunk = has_distinct_addresses(order) ? 1 << 20 : order.elements() + 1;
  parallel_chunks(order.elements(), chunk, [&](int64_t begin, int64_t end) {
    for_each_stretch(order, begin, end - begin,
                     [&](int64_t, int64_t offset, int64_t stride, int64_t length) {
                       if (stride == 1) return visit(offset * size, length * size);
                       for (int64_t i = 0; i < length; ++i) {
                         visit((offset + i * stride) * size, size);
                       }
                     });
  });
}

}  // namespace

bool is_row_major(const TensorSpec& spec) {
  int64_t stride = 1;
  for (auto axis = spec.axes.rbegin(); axis != spec.axes.rend(); ++axis) {
    if (axis->size > 1 && (axis->block > 0 || axis->stride != stride)) return false;
    stride *= axis->size;
  }
  return true;
}

bool has_distinct_addresses(const TensorSpec& spec) {
  std::vector<Axis> plain;
  for (const Axis& axis : spec.axes) {
    if (axis.block > 0) {
      plain.push_back(
          {.size = (axis.size + axis.block - 1) / axis.block, .stride = axis.block_stride});
    }
    plain.push_back({.size = axis.block > 0 ? std::min(axis.block, axis.size) : axis.size,
                     .stride = axis.stride});
  }
  sort_by_falling_stride(plain);
  int64_t reach = 1;  // of the axes inside this one
  for (auto axis = plain.rbegin(); axis != plain.rend(); ++axis) {
    if (axis->size <= 1) continue;
    if (axis->stride < reach) return false;
    reach += (axis->size - 1) * axis->stride;
  }
  return true;
}

bool has_gaps(const TensorSpec& spec) { return !is_row_major(in_memory_order(spec)); }

TensorSpec in_memory_order(const TensorSpec& spec) {
  TensorSpec order = spec;
  if (spec.elements() > 0) {
    std::erase_if(order.axes, [](const Axis& axis) {
      return axis.size == 1 || (axis.stride == 0 && axis.block == 0);
    });
    sort_by_falling_stride(order.axes);
  }
  if (order.elements() == 0 || (has_distinct_addresses(order) &&
                                order.span_bytes() / size_of(order.type) == order.elements())) {
    order.axes = {{.size = order.elements(), .stride = 1}};
  }
  return order;
}

std::vector<int64_t> coordinates_of(const TensorSpec& spec, int64_t index) {
  std::vector<int64_t> coordinates(spec.axes.size());
  for (size_t axis = spec.axes.size(); axis-- > 0;) {
    coordinates[axis] = index % spec.axes[axis].size;
    index /= spec.axes[axis].size;
  }
  return coordinates;
}

void copy_elements(const TensorSpec& spec, std::byte* to, const std::byte* from) {
  for_each_byte_range(
      spec, [&](int64_t offset, int64_t bytes) { std::memcpy(to + offset, from + offset, bytes); });
}

bool same_elements(const TensorSpec& spec, const std::byte* one, const std::byte* other) {
  std::atomic<bool> same = true;
  for_each_byte_range(spec, [&](int64_t offset, int64_t bytes) {
    if (same && std::memcmp(one + offset, other + offset, bytes) != 0) same = false;
  });
  return same;
}

}  // namespace cuinfer::harness
