// Reductions over a group of neighbouring threads. Every member gets the result.
#pragma once

#include "device/kernel.h"

namespace cuinfer {

struct Sum {
  template <class T>
  CUINFER_DEVICE T operator()(T a, T b) const {
    return a + b;
  }
};

struct Max {
  CUINFER_DEVICE float operator()(float a, float b) const { return fmaxf(a, b); }
  CUINFER_DEVICE int operator()(int a, int b) const { return greatest(a, b); }
};

// The shared memory that reduce() uses, from its start.
constexpr int reduce_shared_bytes(int members) {
  return members > kWarpSize ? members / kWarpSize * 4 : 0;
}

// kMembers is a power of two up to a warp, or the whole block.
template <int kMembers, class T, class Combine>
CUINFER_DEVICE T reduce(T value, Combine combine) {
#pragma unroll
  for (int mask = least(kMembers, kWarpSize) / 2; mask > 0; mask /= 2) {
    value = combine(value, shuffle_xor(value, mask));
  }
  if constexpr (kMembers > kWarpSize) {
    T* by_warp = shared_memory<T>();
    if (lane_index() == 0) by_warp[warp_index()] = value;
    sync_block();
    value = by_warp[0];
#pragma unroll
    for (int warp = 1; warp < kMembers / kWarpSize; ++warp) value = combine(value, by_warp[warp]);
    sync_block();  // the next reduction writes the same words
  }
  return value;
}

CUINFER_DEVICE int sum_of_lower_lanes(int value) {
  int sum = value;
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const int lower = shuffle(sum, lane_index() - distance);
    if (lane_index() >= distance) sum += lower;
  }
  return sum - value;
}

}  // namespace cuinfer
