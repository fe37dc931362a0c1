// One of a layer's four products, with everything that is done to its sums.
#pragma once

#include "encoder/layout.h"
#include "gemm/gemm_sm90.h"

namespace cuinfer {

struct ProductResults {
  ProductKind kind;
  const float* terms;
  EncoderState before;  // the state that the product reads, or that is its residual
  EncoderState after;   // for ProductKind::state; it has the same sums, and other parts
  void* output;         // for the other kinds: [rows][pitch]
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

void encoder_product_mma(const EncoderProduct& product, cudaStream_t stream);

// The tiling's columns must divide m. Each is instantiated in a file of its own.
template <Sm90Tiling kTiling>
void encoder_product_sm90(const EncoderProduct& product, cudaStream_t stream);

// With `preferred` if that is set and divides m, and otherwise with the fastest tiling.
void encoder_product_on_hopper(const EncoderProduct& product, const Sm90Tiling* preferred,
                               cudaStream_t stream);

// Calls visit.operator()<kind>().
template <class Visit>
void with_kind(ProductKind kind, Visit visit) {
  if (kind == ProductKind::qkv) return visit.template operator()<ProductKind::qkv>();
  if (kind == ProductKind::features) return visit.template operator()<ProductKind::features>();
  visit.template operator()<ProductKind::state>();
}

}  // namespace cuinfer
