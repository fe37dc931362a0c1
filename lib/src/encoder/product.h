// One of a layer's four products, with everything that is done to its sums.
#pragma once

#include "encoder/layout.h"
#include "gemm/gemm_sm90.h"

namespace cuinfer {

struct ProductResults {
  ProductKind kind;
  const float* terms;
  EncoderState state;  // that the product reads, or replaces
  void* output;        // [rows][pitch], unless it is the state
  int pitch;
  float feature_zero;
  // The next product's weights and terms, which this one brings into L2.
  const int8_t* upcoming;
  int64_t upcoming_bytes;
};

struct EncoderProduct {
  GemmProblem gemm;  // its epilogue is not used, and m is a padded width
  ProductResults results;
};

using ProductLaunch = void(const EncoderProduct&, cudaStream_t);

void encoder_product_mma(const EncoderProduct& product, cudaStream_t stream);

// The tiling's columns must divide m. Each tiling's instances are in a file of their own.
template <ProductKind kKind, Sm90Tiling kTiling>
void encoder_product_sm90(const EncoderProduct& product, cudaStream_t stream);

bool takes_product(const Sm90Tiling& tiling, ProductKind kind, int m);

// With `preferred` if that is set and takes the product, and otherwise with the fastest tiling.
void encoder_product_on_hopper(const EncoderProduct& product, const Sm90Tiling* preferred,
                               cudaStream_t stream);

}  // namespace cuinfer
