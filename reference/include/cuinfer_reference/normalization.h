// The references of cuinferLayerNorm, cuinferBiasResidualLn and cuinferDeQuantSoftmaxForwardQuant.
#pragma once

#include <cstdint>
#include <span>

#include <cuinfer_reference/bounded.h>
#include <cuinfer_reference/element.h>

namespace cuinfer::reference {

// x = input + residual + residual_bias and y = LN(x). Only `input` is required.
struct FloatLayerNorm {
  int64_t hidden = 0;
  Array input;          // [tokens, hidden]
  Array residual;       // [tokens, hidden]
  Array residual_bias;  // [hidden], like scale and bias
  Array scale;
  Array bias;
  float epsilon = 0;
};

// Rows are tokens. `x` and `y` each take `hidden` values a row.
void float_layer_norm(const FloatLayerNorm& problem, Rows rows, std::span<Bounded> x,
                      std::span<Bounded> y);

// y = softmax(x_scale * x) / y_scale + zero_point, for Rounding::nearest_even.
struct QuantisedSoftmax {
  float x_scale = 1;
  float y_scale = 1;
  int32_t zero_point = 0;
  bool logarithm = false;
};

// `x` holds the integers that one softmax runs over.
void quantised_softmax(const QuantisedSoftmax& problem, std::span<const double> x,
                       std::span<Bounded> y);

}  // namespace cuinfer::reference
