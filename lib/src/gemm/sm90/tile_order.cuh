// The order in which persistent clusters take the tiles of a product.
#pragma once

#include "device/kernel.h"
#include "gemm/gemm_sm90.h"
#include "gemm/tile_grid.h"

namespace cuinfer {

struct Sm90Tile {
  int batch;
  int first_i;
  int first_j;
};

// Tiles run along i within bands of a few columns of tiles. Those in flight then share few enough
// rows of A and B to find them in L2.
template <Sm90Tiling kTiling>
class TileOrder {
 public:
  explicit TileOrder(const GemmProblem& problem) {
    constexpr int kBandColumns = 4096;
    const int across = ceil_div(problem.m, kTiling.columns);
    const int down = ceil_div(problem.n, kClusterRows);
    const int band = problem.live_n ? across : least(across, kBandColumns / kTiling.columns);
    count_ = across * down * problem.batches;
    per_batch_ = Divisor(across * down);
    per_band_ = Divisor(band * down);
    whole_bands_ = across / band;
    band_width_ = Divisor(band);
    last_band_width_ = Divisor(greatest(across % band, 1));
  }

  CUINFER_HOST_DEVICE int count() const { return count_; }

  // With a live_n there is a single band, so the tiles that are left out are the last.
  CUINFER_DEVICE int live_count(const GemmProblem& problem) const {
    if (problem.live_n == nullptr) return count_;
    return band_width_.value() * ceil_div(read_live_n(problem), kClusterRows);
  }

  // The part of cluster tile `index` that falls to the block of this rank.
  CUINFER_DEVICE Sm90Tile tile(int index, int rank) const {
    const int batch = per_batch_.divide(index);
    index -= batch * per_batch_.value();
    const int band = per_band_.divide(index);
    index -= band * per_band_.value();
    const Divisor width = band < whole_bands_ ? band_width_ : last_band_width_;
    const int row = width.divide(index);
    const int column = band * band_width_.value() + index - row * width.value();
    return {batch, column * kTiling.columns, (row * kTiling.cluster + rank) * kTiling.block_rows()};
  }

 private:
  static constexpr int kClusterRows = kTiling.block_rows() * kTiling.cluster;

  int count_;
  int whole_bands_;
  Divisor per_batch_;
  Divisor per_band_;
  Divisor band_width_;
  Divisor last_band_width_;
};

}  // namespace cuinfer
