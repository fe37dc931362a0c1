// How far a layer's int8 output is from the fp32 model's.
#pragma once

#include <cstdint>
#include <span>

#include "reports/results.h"

namespace cuinfer::harness {

class Drift {
 public:
  void add_token(std::span<const double> int8_state, std::span<const float> fp32_state);
  // Sets the layer's drift. It is NaN if the library's output was, or if no token was added.
  void report(reports::LayerResult& layer) const;

 private:
  int64_t tokens_ = 0;
  double cosines_ = 0;
  double worst_cosine_ = 1;
  double squared_error_ = 0;
  double squared_fp32_ = 0;
};

}  // namespace cuinfer::harness
