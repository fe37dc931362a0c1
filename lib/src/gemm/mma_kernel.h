// The portable tensor-core product, for int8, fp16 and bf16 in every layout.
#pragma once

#include "gemm/operand_loader.h"
#include "gemm/tile_grid.h"

namespace cuinfer {

// An mma's rows run along j and its columns along i, the contiguous axis of the result. Each warp
// takes half of the tile's j and 32 of its i. The whole block calls Finish::write() on the tile's
// sums, which lie in shared memory as [j][i] and have Finish::kSharedBytes of room behind them.
template <class Element, int kTile, template <class, int, int> class AnyLoader, class Finish>
struct MmaKernel {
  static constexpr int kThreads = 2 * kTile;
  static constexpr int kBlocksPerMultiprocessor = 256 / kTile;
  static constexpr int kStages = 3;
  static constexpr int kRowTiles = kTile / 32;
  static constexpr int kOperandBytes = kTile * kSlicePitch;
  static constexpr int kSumPitch = kTile + 8;
  static constexpr int kSharedBytes =
      greatest(kStages * 2 * kOperandBytes, kTile* kSumPitch * 4 + Finish::kSharedBytes);
  using Sum = std::conditional_t<sizeof(Element) == 1, int32_t, float>;
  using Loader =
      AnyLoader<std::conditional_t<sizeof(Element) == 1, uint8_t, uint16_t>, kTile, kThreads>;
  using Sums = Sum[kRowTiles][4][4];

  GemmProblem problem;
  LoadPath a_path;
  LoadPath b_path;
  Finish finish;

  static CUINFER_DEVICE int warp_j() { return warp_index() % 2 * (kTile / 2); }
  static CUINFER_DEVICE int warp_i() { return warp_index() / 2 * 32; }

  // The small tile serves thin products, so it skips the rows from `rows` on, which are outside the
  // result. In the large one, a branch would keep each load from overlapping the product before it.
  static CUINFER_DEVICE void multiply_slice(Sums& sums, const int8_t* a, const int8_t* b,
                                            int rows) {
    const int lane = lane_index();
    uint32_t columns[4][4];
#pragma unroll
    for (int c = 0; c < 4; ++c) {
      load_matrices(columns[c], a + (warp_i() + c * 8 + lane % 8) * kSlicePitch + lane / 8 * 16);
    }
#pragma unroll
    for (int r = 0; r < kRowTiles; ++r) {
      if (kTile == 64 && warp_j() + r * 16 >= rows) continue;
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        uint32_t fragment[4];
        load_matrices(fragment, b + (warp_j() + r * 16 + lane % 16) * kSlicePitch + half * 32 +
                                    lane / 16 * 16);
#pragma unroll
        for (int c = 0; c < 4; ++c) {
          mma(Element{}, sums[r][c], fragment, columns[c][2 * half], columns[c][2 * half + 1]);
        }
      }
    }
  }

  static CUINFER_DEVICE void share_sums(const Sums& sums) {
#pragma unroll
    for (int r = 0; r < 2 * kRowTiles; ++r) {
#pragma unroll
      for (int c = 0; c < 4; ++c) {
        const Packet<Sum, 2> pair = {{sums[r / 2][c][r % 2 * 2], sums[r / 2][c][r % 2 * 2 + 1]}};
        pair.write(shared_memory<Sum>(), (warp_j() + r * 8 + lane_index() / 4) * kSumPitch +
                                             warp_i() + c * 8 + lane_index() % 4 * 2);
      }
    }
  }

  CUINFER_DEVICE void operator()() const {
    const GemmTile tile = own_tile<kTile>(problem);
    if (problem.live_n && tile.first_j >= read_live_n(problem)) return;
    const Loader a(problem.a, a_path, tile.batch, tile.first_i, problem.m, tile.k);
    const Loader b(problem.b, b_path, tile.batch, tile.first_j, problem.n, tile.k);
    const int slices = ceil_div(tile.k, Loader::kDepth);
    constexpr int kStageBytes = 2 * kOperandBytes;
    const auto after = [](int stage) {
      return stage == (kStages - 1) * kStageBytes ? 0 : stage + kStageBytes;
    };
    auto* memory = shared_memory<int8_t>();

    // Loading runs ahead, so the first rounds only load. Stages are named by their offsets.
    Sums sums = {};
    int loading = 0;
#pragma unroll 1
    for (int slice = 1 - kStages; slice < slices; ++slice, loading = after(loading)) {
      if (slice >= 0) {
        wait_for_copies<kStages - 2>();
        sync_block();
      }
      if (const int next = slice + kStages - 1; next < slices) {
        a.load_slice(memory + loading, next);
        b.load_slice(memory + loading + kOperandBytes, next);
      }
      commit_copies();
      if (slice >= 0 && warp_i() < problem.m - tile.first_i) {
        const int8_t* ready = memory + after(loading);
        multiply_slice(sums, ready, ready + kOperandBytes, problem.n - tile.first_j);
      }
    }

    sync_block();
    share_sums(sums);
    sync_block();
    finish.template write<kTile, kSumPitch, kThreads>(problem, shared_memory<Sum>(), tile);
  }
};

}  // namespace cuinfer
