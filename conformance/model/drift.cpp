#include "conformance/model/drift.h"

#include <cmath>
#include <limits>

namespace cuinfer::harness {

void Drift::add_token(std::span<const double> int8_state, std::span<const float> fp32_state) {
  double dot = 0;
  double squared_int8 = 0;
  double squared_fp32 = 0;
  for (size_t i = 0; i < int8_state.size(); ++i) {
    const double got = int8_state[i];
    const double wanted = fp32_state[i];
    dot += got * wanted;
    squared_int8 += got * got;
    squared_fp32 += wanted * wanted;
    squared_error_ += (got - wanted) * (got - wanted);
  }
  // A zero vector is like another, and unlike all else.
  const double norms = std::sqrt(squared_int8 * squared_fp32);
  const double cosine = norms != 0 ? dot / norms : squared_int8 == squared_fp32 ? 1 : 0;
  ++tokens_;
  cosines_ += cosine;
  if (cosine < worst_cosine_ || std::isnan(cosine)) worst_cosine_ = cosine;
  squared_fp32_ += squared_fp32;
}

void Drift::report(reports::LayerResult& layer) const {
  if (tokens_ == 0) {
    layer.mean_cosine = layer.worst_cosine = layer.relative_error =
        std::numeric_limits<double>::quiet_NaN();
    return;
  }
  layer.mean_cosine = cosines_ / static_cast<double>(tokens_);
  layer.worst_cosine = worst_cosine_;
  layer.relative_error = squared_error_ == 0 ? 0 : std::sqrt(squared_error_ / squared_fp32_);
}

}  // namespace cuinfer::harness
