// Seeded input data. The bytes depend on the seed and the tensor's name alone, not on the platform
// or the number of threads. Absent tensors are left alone.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "conformance/core/tensor.h"

namespace cuinfer::harness {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t bits();
  int64_t integer(int64_t low, int64_t high);  // both ends included
  double uniform(double low, double high);
  double normal();

 private:
  uint64_t state_;
};

uint64_t derive_seed(uint64_t seed, std::string_view name);

void fill_constant(HostTensor& tensor, double value);
// Whole multiples of `step`, from low * step to high * step.
void fill_integers(HostTensor& tensor, uint64_t seed, int64_t low, int64_t high, double step = 1);
void fill_uniform(HostTensor& tensor, uint64_t seed, double low, double high);
// Integer types saturate, so a wide deviation reaches both ends of the range.
void fill_normal(HostTensor& tensor, uint64_t seed, double mean, double deviation);
// Calls `make` for each run along the last axis, from several threads.
void fill_rows(HostTensor& tensor, uint64_t seed,
               const std::function<void(int64_t row, Random&, std::span<double> values)>& make);

}  // namespace cuinfer::harness
