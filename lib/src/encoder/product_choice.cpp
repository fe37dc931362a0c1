// Which Hopper tiling is fastest for one of the encoder's products.
#include <algorithm>
#include <limits>

#include "encoder/product.h"

namespace cuinfer {
namespace {

struct Candidate {
  ProductKind kind;
  Sm90Tiling tiling;
  Sm90Cost cost;
  ProductLaunch* run;

  bool takes(ProductKind wanted, int m) const { return kind == wanted && m % tiling.columns == 0; }
};

template <ProductKind kKind, Sm90Tiling kTiling>
constexpr Candidate candidate(Sm90Cost cost) {
  return {kKind, kTiling, cost, CUINFER_GPU_ONLY(encoder_product_sm90<kKind, kTiling>)};
}

// Fitted by least squares to each kernel's time on the products of BERT-base and BERT-large, from
// 128 tokens up, on an H200. That card has the H100's multiprocessors.
constexpr Candidate kCandidates[] = {
    candidate<ProductKind::qkv, kTurns128x192>({3.03, 4.37, 2.98}),
    candidate<ProductKind::qkv, kTurns128x128>({2.17, 2.97, 2.17}),
    candidate<ProductKind::qkv, kShared128x192>({4.29, 3.04, 2.06}),
    candidate<ProductKind::qkv, kTurns64x128>({1.15, 2.47, 1.50}),
    candidate<ProductKind::qkv, kTurns64x64>({1.45, 1.37, 0.58}),
    candidate<ProductKind::features, kTurns128x192>({3.09, 4.83, 3.95}),
    candidate<ProductKind::features, kTurns128x128>({1.13, 3.00, 3.90}),
    candidate<ProductKind::features, kShared128x192>({4.18, 2.43, 2.74}),
    candidate<ProductKind::features, kTurns64x128>({1.93, 2.60, 1.09}),
    candidate<ProductKind::features, kTurns64x64>({2.13, 1.39, 0.31}),
    candidate<ProductKind::state, kTurns128x128>({1.86, 3.09, 4.91}),
    candidate<ProductKind::state, kShared128x192>({3.73, 3.35, 3.87}),
    candidate<ProductKind::state, kTurns64x128>({1.13, 2.45, 1.96}),
    candidate<ProductKind::state, kTurns64x64>({0.92, 1.52, 1.17}),
};

}  // namespace

bool takes_product(const Sm90Tiling& tiling, ProductKind kind, int m) {
  return std::ranges::any_of(kCandidates, [&](const Candidate& row) {
    return row.tiling == tiling && row.takes(kind, m);
  });
}

void encoder_product_on_hopper(const EncoderProduct& product, const Sm90Tiling* preferred,
                               cudaStream_t stream) {
  const int multiprocessors = current_card().multiprocessors;
  const auto time = [&](const Candidate& row) {
    if (!row.takes(product.results.kind, product.gemm.m))
      return std::numeric_limits<double>::infinity();
    if (preferred && *preferred == row.tiling) return 0.0;
    return estimated_sm90_time(product.gemm, row.tiling, row.cost, multiprocessors);
  };
  std::ranges::min(kCandidates, {}, time).run(product, stream);
}

}  // namespace cuinfer
