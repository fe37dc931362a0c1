// Which Hopper tiling is fastest for one of the encoder's products.
#include <algorithm>
#include <limits>

#include "encoder/product.h"

namespace cuinfer {
namespace {

// Times are those of Sm90Cost.
struct Candidate {
  Sm90Tiling tiling;
  void (*run)(const EncoderProduct&, cudaStream_t);
  double first_product;
  double later_product;
  double results[3];  // by ProductKind
};

template <Sm90Tiling kTiling>
constexpr Candidate candidate(double first, double later, double qkv, double features,
                              double state) {
  return {kTiling,
          CUINFER_GPU_ONLY(encoder_product_sm90<kTiling>),
          first,
          later,
          {qkv, features, state}};
}

constexpr Candidate kCandidates[] = {
    candidate<kTurns128x192>(3.28, 4.18, 2.5, 4.0, 4.5),
    candidate<kTurns128x128>(2.08, 3.05, 1.8, 2.8, 3.0),
    candidate<kShared128x192>(3.80, 3.63, 1.4, 2.2, 2.4),
    candidate<kShared128x256>(4.77, 4.68, 1.8, 2.8, 3.0),
    candidate<kTurns64x128>(1.29, 2.86, 0.9, 1.4, 1.5),
    candidate<kTurns64x64>(1.00, 1.61, 0.8, 1.0, 1.1),
};

}  // namespace

void encoder_product_on_hopper(const EncoderProduct& product, const Sm90Tiling* preferred,
                               cudaStream_t stream) {
  const int multiprocessors = current_card().multiprocessors;
  const auto time = [&](const Candidate& row) {
    if (product.gemm.m % row.tiling.columns != 0) return std::numeric_limits<double>::infinity();
    if (preferred && *preferred == row.tiling) return 0.0;
    return estimated_sm90_time(
        product.gemm, row.tiling,
        {row.first_product, row.later_product, row.results[static_cast<int>(product.results.kind)]},
        multiprocessors);
  };
  std::ranges::min(kCandidates, {}, time).run(product, stream);
}

}  // namespace cuinfer
