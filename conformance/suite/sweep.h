// Which combinations of a sweep's values become cases.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace cuinfer::harness {

inline constexpr int64_t kMostCasesInSuite = 1'000'000;

enum class Combine {
  product,   // every combination
  pairwise,  // few cases, in which each two values of different axes meet at least once
  zip,       // the first values together, then the second, and so on
  random,    // `draws` different combinations
};

Combine parse_combine(std::string_view name);  // throws UsageError

// For each axis, the index of a value.
using Pick = std::vector<int>;

// `sizes` counts each axis's values. Only `random` uses `draws` and `seed`. Throws UsageError.
std::vector<Pick> combine_axes(std::span<const int> sizes, Combine how, int64_t draws = 0,
                               uint64_t seed = 0);

}  // namespace cuinfer::harness
