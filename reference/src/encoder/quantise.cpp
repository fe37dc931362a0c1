// The weights of a product, as ixinfer/ext_encoder.h defines them.
#include <algorithm>
#include <cmath>
#include <numeric>

#include <cuinfer_reference/encoder.h>

#include "vectors.h"

namespace cuinfer::reference::encoder {

Quantised quantise(const Product& product, int64_t outputs, int64_t inputs, const Norm* norm) {
  Quantised result{.weights = std::vector<int8_t>(outputs * inputs),
                   .scales = std::vector<float>(outputs),
                   .bias = widened(product.bias, outputs),
                   .weight_sums = std::vector<int32_t>(outputs)};
  const std::vector<double> steps = widened(product.input_steps, inputs);
  std::vector<double> norm_scale, norm_bias, row(inputs);
  if (norm != nullptr) {
    norm_scale = widened(norm->scale, inputs);
    norm_bias = widened(norm->bias, inputs);
  }
  for (int64_t i = 0; i < outputs; ++i) {
    product.weights.read(i * inputs, 1, row);
    double mean = 0;
    if (norm != nullptr) {
      result.bias[i] += std::inner_product(row.begin(), row.end(), norm_bias.begin(), 0.0);
      for (int64_t k = 0; k < inputs; ++k) row[k] *= norm_scale[k];
      mean = std::accumulate(row.begin(), row.end(), 0.0) / static_cast<double>(inputs);
    }
    double largest = 0;
    for (int64_t k = 0; k < inputs; ++k) {
      row[k] = (row[k] - mean) * steps[k];
      largest = std::max(largest, std::abs(row[k]));
    }
    const float scale = result.scales[i] = static_cast<float>(largest / 127);
    if (scale == 0) continue;
    for (double& weight : row) weight /= scale;
    write(result.weights.data(), Type::i8, i * inputs, 1, row);
    const auto codes = std::span(result.weights).subspan(i * inputs, inputs);
    result.weight_sums[i] = std::accumulate(codes.begin(), codes.end(), 0);
  }
  return result;
}

}  // namespace cuinfer::reference::encoder
