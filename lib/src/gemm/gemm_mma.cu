// The portable tensor-core product, with the epilogue of the API's functions.
#include "gemm/epilogue.h"
#include "gemm/mma_kernel.h"

namespace cuinfer {
namespace {

struct ByEpilogue {
  static constexpr int kSharedBytes = 0;

  template <int kTile, int kPitch, int kThreads, class Sum>
  CUINFER_DEVICE void write(const GemmProblem& problem, const Sum* sums,
                            const GemmTile& tile) const {
    finish_tile<kTile, kTile, kPitch, kThreads>(problem, sums, thread_index(), tile.batch,
                                                tile.first_i, tile.first_j);
  }
};

template <class Element, int kTile>
void launch_mma(const GemmProblem& problem, cudaStream_t stream) {
  const LoadPath a_path = load_path(problem.a, problem.type);
  const LoadPath b_path = load_path(problem.b, problem.type);
  const auto run = [&](const auto& kernel) {
    launch(kernel, tile_count<kTile>(problem), kernel.kSharedBytes, stream);
  };
  if (a_path == LoadPath::copy && b_path == LoadPath::copy) {
    return run(MmaKernel<Element, kTile, AlignedLoader, ByEpilogue>{problem, a_path, b_path, {}});
  }
  run(MmaKernel<Element, kTile, OperandLoader, ByEpilogue>{problem, a_path, b_path, {}});
}

}  // namespace

template <int kTile>
void gemm_mma(const GemmProblem& problem, cudaStream_t stream) {
  if (problem.type == Type::i8) return launch_mma<int8_t, kTile>(problem, stream);
  if (problem.type == Type::f16) return launch_mma<__half, kTile>(problem, stream);
  launch_mma<__nv_bfloat16, kTile>(problem, stream);
}

template void gemm_mma<64>(const GemmProblem&, cudaStream_t);
template void gemm_mma<128>(const GemmProblem&, cudaStream_t);

}  // namespace cuinfer
