// The fp32 product. Tensor cores would round its operands to TF32, so it uses plain FMAs.
#include "gemm/epilogue.h"
#include "gemm/tile_grid.h"

namespace cuinfer {
namespace {

// Each thread sums 4 neighbours along i by 8 along j. Slices lie in shared memory as [l][line].
struct Fp32Kernel {
  static constexpr int kThreads = 128;
  static constexpr int kBlocksPerMultiprocessor = 4;
  static constexpr int kTile = 64;
  static constexpr int kDepth = 16;
  static constexpr int kPitch = kTile + 4;
  static constexpr int kLoads = kTile * kDepth / kThreads;
  static constexpr int kSharedBytes = kTile * kPitch * 4;

  GemmProblem problem;

  // Neighbouring threads read neighbouring addresses, whichever axis is contiguous.
  template <class Visit>
  static CUINFER_DEVICE void each_load(const GemmOperand& operand, Visit visit) {
#pragma unroll
    for (int step = 0; step < kLoads; ++step) {
      const int index = step * kThreads + thread_index();
      visit(step, operand.k_major ? index / kDepth : index % kTile,
            operand.k_major ? index % kDepth : index / kTile);
    }
  }

  static CUINFER_DEVICE void fetch(float (&values)[kLoads], const GemmOperand& operand,
                                   const GemmTile& tile, int first_line, int lines,
                                   int64_t first_l) {
    const auto* data = static_cast<const float*>(operand.data);
    each_load(operand, [&](int step, int line, int l) {
      const int64_t across = int64_t{first_line} + line;
      const int64_t along = first_l + l;
      const int64_t offset =
          operand.k_major ? across * operand.stride + along : across + along * operand.stride;
      values[step] =
          across < lines && along < tile.k ? data[tile.batch * operand.batch_stride + offset] : 0;
    });
  }

  CUINFER_DEVICE void operator()() const {
    const GemmTile tile = own_tile<kTile>(problem);
    auto* a = shared_memory<float>();
    float* b = a + kDepth * kPitch;
    const int i = thread_index() % 16 * 4;
    const int j = thread_index() / 16 * 8;
    float next_a[kLoads];
    float next_b[kLoads];
    const auto fetch_slice = [&](int64_t first_l) {
      fetch(next_a, problem.a, tile, tile.first_i, problem.m, first_l);
      fetch(next_b, problem.b, tile, tile.first_j, problem.n, first_l);
    };

    Packet<float, 4> sums[8] = {};
    fetch_slice(0);
    for (int64_t first_l = 0; first_l < tile.k; first_l += kDepth) {
      each_load(problem.a, [&](int step, int line, int l) { a[l * kPitch + line] = next_a[step]; });
      each_load(problem.b, [&](int step, int line, int l) { b[l * kPitch + line] = next_b[step]; });
      sync_block();
      fetch_slice(first_l + kDepth);
      if (i < problem.m - tile.first_i && j < problem.n - tile.first_j) {
#pragma unroll
        for (int l = 0; l < kDepth; ++l) {
          const auto along_i = Packet<float, 4>::read(a, l * kPitch + i);
          const auto along_j = Packet<float, 8>::read(b, l * kPitch + j);
#pragma unroll
          for (int e = 0; e < 32; ++e) {
            sums[e / 4].units[e % 4] = fmaf(along_i[e % 4], along_j[e / 4], sums[e / 4][e % 4]);
          }
        }
      }
      sync_block();
    }

#pragma unroll
    for (int row = 0; row < 8; ++row) sums[row].write(a, (j + row) * kPitch + i);
    sync_block();
    finish_tile<kTile, kTile, kPitch, kThreads>(problem, a, thread_index(), tile.batch,
                                                tile.first_i, tile.first_j);
  }
};

}  // namespace

void gemm_fp32(const GemmProblem& problem, cudaStream_t stream) {
  launch(Fp32Kernel{problem}, tile_count<Fp32Kernel::kTile>(problem), Fp32Kernel::kSharedBytes,
         stream);
}

}  // namespace cuinfer
