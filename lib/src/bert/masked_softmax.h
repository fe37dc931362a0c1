#pragma once

#include "core/dispatch.h"
#include "core/types.h"

namespace cuinfer {

// output = Q(softmax over unmasked keys of (dequant_scale * logits); quant_scale), row by row.
struct MaskedSoftmaxProblem {
  int64_t rows;
  int length;
  Type type;  // of the logits and the mask
  const void* logits;
  const void* mask;       // may be null
  int64_t rows_per_mask;  // row r takes mask row (first_row + r) / rows_per_mask
  int64_t first_row = 0;
  void* output;
  float dequant_scale;
  float quant_scale;
};

const Implementations<MaskedSoftmaxProblem>& masked_softmax_implementations();

}  // namespace cuinfer
