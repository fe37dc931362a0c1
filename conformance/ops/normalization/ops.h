// The ops of the normalization family.
#pragma once

#include "conformance/core/op.h"

namespace cuinfer::harness {

Op layer_norm_op();
Op bias_residual_ln_op();
Op softmax_quant_op();

}  // namespace cuinfer::harness
