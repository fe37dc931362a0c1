// The kernels that turn a model's arrays into an encoder's.
#pragma once

#include "encoder/encoder.h"

namespace cuinfer {

// Converts [rows][width] to [rows][pitch], with zeros past the width.
struct ArrayImport {
  const void* from;
  Type from_type;
  void* to;
  Type to_type;  // f16 or f32
  int64_t rows;
  int width;
  int pitch;
  float lowest;  // of the valid values
  float highest;
  int* is_invalid;  // set to 1 if a value is outside them, or NaN
  bool inverts = false;
};

void import_array(const ArrayImport& array, cudaStream_t stream);

// The formula is in ixinfer/ext_encoder.h.
struct ProductPacking {
  const float* weights;
  const float* bias;
  const float* input_steps;
  // The norm of the state that the product reads, or that is its residual.
  const float* norm_scale;
  const float* norm_bias;
  // Those of what it writes, which for qkv is the values. Null for the last state.
  const float* output_steps;
  int input_zero = 0;
};

void pack_product(const ProductPacking& packing, const PackedProduct& product, cudaStream_t stream);

}  // namespace cuinfer
