// The encoder's products on the Hopper kernel.
#pragma once

#include "encoder/results.h"
#include "gemm/sm90/kernel.cuh"

namespace cuinfer {

template <ProductKind kKind, Sm90Tiling kTiling>
class Sm90EncoderResults {
  using Warp = WarpResults<kKind, kTiling.rows / 64, kTiling.columns / kGroupColumns>;

 public:
  static constexpr int kStagingBytes = Warp::kStagingBytes;
  static constexpr int kHeldRegisters = Warp::kHeldRegisters;

  struct Arguments : ProductResults {
    CUINFER_DEVICE void set_up() const {}

    // A model's weights do not stay in L2. With few tokens, fetching them early saves about 5%.
    CUINFER_DEVICE void after_loads() const {
      constexpr int kMostBytes = 1 << 23;  // that L2 can spare
      const auto bytes = static_cast<int>(least<int64_t>(upcoming_bytes, kMostBytes));
      const int share = ceil_div(bytes / 128, block_count()) * 128;
      const int first = block_index() * share;
      if (first < bytes) prefetch_bytes(upcoming + first, least(share, bytes - first));
    }
  };

  CUINFER_DEVICE Sm90EncoderResults(const GemmProblem& /*problem*/, const Arguments& arguments,
                                    int8_t* staging)
      : warp_(arguments, staging) {}

  CUINFER_DEVICE void prepare(const Sm90Tile& tile, int first_j) {
    warp_.prepare(first_j, tile.first_i);
  }

  template <class Sums>
  CUINFER_DEVICE void write(const Sums& sums, const Sm90Tile& tile, int first_j) {
    warp_.write(sums, first_j, tile.first_i);
  }

  CUINFER_DEVICE void close() const {}

 private:
  Warp warp_;
};

template <ProductKind kKind, Sm90Tiling kTiling>
void encoder_product_sm90(const EncoderProduct& product, cudaStream_t stream) {
  launch_sm90_product<kTiling, Sm90EncoderResults<kKind, kTiling>>(product.gemm, {product.results},
                                                                   stream);
}

}  // namespace cuinfer
