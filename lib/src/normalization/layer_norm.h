// One layer norm that serves LayerNorm, BiasResidualLn and the seven of the BERT group.
#pragma once

#include "core/dispatch.h"
#include "core/matrix_layout.h"

namespace cuinfer {

//   x = (input_scale * input + residual) + bias_before
//   y = scale * (x - mean) / sqrt(variance + epsilon) + bias
//   output = y, or Q(y; quant_scale) if it is int8
//   residual_out = (keeps_normalized ? y : x) + bias_after
// The residuals are row-major. They and the vectors have the input's type, or fp16 if that is an
// integer. All but input and output may be null.
struct LayerNormProblem {
  int rows;
  int width;
  const void* input;
  Type input_type;
  MatrixLayout input_layout;
  float input_scale = 1;
  const void* residual = nullptr;
  const void* bias_before = nullptr;
  const void* scale;
  const void* bias;
  float epsilon;
  void* output;
  Type output_type;
  MatrixLayout output_layout;
  float quant_scale = 1;
  void* residual_out = nullptr;
  bool keeps_normalized = true;
  const void* bias_after = nullptr;
};

const Implementations<LayerNormProblem>& layer_norm_implementations();

}  // namespace cuinfer
