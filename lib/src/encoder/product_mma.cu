// The encoder's products on the portable kernel.
#include "encoder/results.h"
#include "gemm/mma_kernel.h"

namespace cuinfer {
namespace {

// Each warp takes one group of columns, and 16 rows of every 64.
template <ProductKind kKind, int kBlocks>
struct ByWarps {
  using Results = WarpResults<kKind, kBlocks, 1>;
  static constexpr int kSharedBytes = 4 * kBlocks * Results::kStagingBytes;

  ProductResults results;

  template <int kTile, int kPitch, int kThreads>
  CUINFER_DEVICE void write(const GemmProblem& /*problem*/, int32_t* tile_sums,
                            const GemmTile& tile) const {
    const int row = warp_index() % 4 * kGroupRows;
    const int column = warp_index() / 4 * kGroupColumns;
    Results warp(results, reinterpret_cast<int8_t*>(tile_sums + kTile * kPitch) +
                              warp_index() * Results::kStagingBytes);
    warp.prepare(tile.first_j + row, tile.first_i + column);

    const int32_t* own =
        tile_sums + (row + lane_index() / 4) * kPitch + column + lane_index() % 4 * 2;
    int32_t sums[kBlocks][kGroupColumns / 2];
#pragma unroll
    for (int block = 0; block < kBlocks; ++block) {
#pragma unroll
      for (int i = 0; i < kGroupColumns / 2; i += 2) {
        const auto pair =
            Packet<int32_t, 2>::read(own, (64 * block + i / 2 % 2 * 8) * kPitch + i / 4 * 8);
        sums[block][i] = pair.units[0];
        sums[block][i + 1] = pair.units[1];
      }
    }
    warp.write(sums, tile.first_j + row, tile.first_i + column);
  }
};

template <ProductKind kKind, int kTile>
void launch_product(const EncoderProduct& product, cudaStream_t stream) {
  using Kernel = MmaKernel<int8_t, kTile, AlignedLoader, ByWarps<kKind, kTile / 64>>;
  launch(Kernel{product.gemm, LoadPath::copy, LoadPath::copy, {product.results}},
         tile_count<kTile>(product.gemm), Kernel::kSharedBytes, stream);
}

template <ProductKind kKind>
void launch_kind(const EncoderProduct& product, cudaStream_t stream) {
  if (suits_large_tiles(product.gemm)) return launch_product<kKind, 128>(product, stream);
  launch_product<kKind, 64>(product, stream);
}

}  // namespace

void encoder_product_mma(const EncoderProduct& product, cudaStream_t stream) {
  switch (product.results.kind) {
    case ProductKind::qkv:
      return launch_kind<ProductKind::qkv>(product, stream);
    case ProductKind::features:
      return launch_kind<ProductKind::features>(product, stream);
    case ProductKind::state:
      return launch_kind<ProductKind::state>(product, stream);
  }
}

}  // namespace cuinfer
