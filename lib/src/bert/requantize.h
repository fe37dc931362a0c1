// One int8 to int8 pass that serves BiasGelu and the three Arrange functions.
#pragma once

#include "core/dispatch.h"
#include "core/matrix_layout.h"

namespace cuinfer {

// output = Q(act(dequant_scale * input + bias); quant_scale). The input's columns are `parts` runs
// of `width`, and each run goes to an output of its own.
struct RequantizeProblem {
  int rows;
  int width;
  int parts = 1;
  const void* input;
  MatrixLayout input_layout;
  const void* bias = nullptr;  // fp16, for each input column
  void* outputs[3];
  MatrixLayout output_layout;
  float dequant_scale;
  float quant_scale;
  bool gelu = false;
};

const Implementations<RequantizeProblem>& requantize_implementations();

}  // namespace cuinfer
