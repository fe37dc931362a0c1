// A long sum with few results: slices of it run as batches into the workspace, and are then added.
#include "gemm/epilogue.h"

namespace cuinfer {
namespace {

// Slices are multiples of this deep, so that each starts as well aligned as the first.
constexpr int kSliceUnit = 256;

int slice_depth(int k, int slices) {
  return ceil_div(ceil_div(k, kSliceUnit), slices) * kSliceUnit;
}

template <class Sum>
struct AddSlicesKernel {
  static constexpr int kThreads = 128;
  static constexpr int kBlocksPerMultiprocessor = 4;
  static constexpr int kRun = EpilogueWriter::kRun;
  // Integer sums wrap.
  using Total = std::conditional_t<std::is_integral_v<Sum>, uint32_t, float>;

  GemmProblem problem;
  int slices;

  CUINFER_DEVICE void operator()() const {
    const int runs_across = ceil_div(problem.m, kRun);
    const int run = block_index() * kThreads + thread_index();
    const int i = run % runs_across * kRun;
    const int j = run / runs_across;
    if (j >= problem.n) return;

    Total totals[kRun] = {};
#pragma unroll 4
    for (int slice = 0; slice < slices; ++slice) {
      const Total* partial =
          static_cast<const Total*>(problem.workspace) + (slice * problem.n + j) * problem.m + i;
#pragma unroll
      for (int e = 0; e < kRun; ++e) {
        if (i + e < problem.m) totals[e] += partial[e];
      }
    }
    Packet<Sum, kRun> sums;
#pragma unroll
    for (int e = 0; e < kRun; ++e) sums.units[e] = static_cast<Sum>(totals[e]);
    const EpilogueWriter writer(problem, 0);
    writer.finish<Sum, 1>({sums}, writer.bias_at(i), i, j);
  }
};

template <class Sum>
void add_slices(const GemmProblem& problem, int slices, cudaStream_t stream) {
  using Kernel = AddSlicesKernel<Sum>;
  launch(Kernel{problem, slices},
         ceil_div(ceil_div(problem.m, Kernel::kRun) * problem.n, Kernel::kThreads), 0, stream);
}

}  // namespace

int gemm_slices(int m, int n, int k) {
  // The workspace query may not ask the GPU, so this aims at enough blocks for a large one.
  constexpr int kWantedBlocks = 256;
  constexpr int kMostSlices = 32;
  const int64_t tiles = int64_t{ceil_div(m, 64)} * ceil_div(n, 64);
  if (tiles == 0 || tiles > kWantedBlocks / 2 || k < 4 * kSliceUnit) return 1;
  return ceil_div(k, slice_depth(k, least(kWantedBlocks / static_cast<int>(tiles), kMostSlices)));
}

void gemm_split_k(const GemmProblem& problem, cudaStream_t stream) {
  constexpr uint32_t kOne = 0x3F800000;  // as fp32
  const bool integers = problem.type == Type::i8;
  const int slices = gemm_slices(problem.m, problem.n, problem.k);

  GemmProblem sliced = problem;
  sliced.batches = slices;
  sliced.k = slice_depth(problem.k, slices);
  sliced.last_batch_shortfall = static_cast<int>(int64_t{sliced.k} * slices - problem.k);
  for (GemmOperand* operand : {&sliced.a, &sliced.b}) {
    operand->batch_stride = sliced.k * (operand->k_major ? 1 : operand->stride);
  }
  sliced.epilogue = {.c = problem.workspace,
                     .type = integers ? Type::i32 : Type::f32,
                     .i_stride = 1,
                     .j_stride = problem.m,
                     .batch_stride = problem.m * problem.n,
                     .scalars = {.alpha = kOne}};
  (problem.type == Type::f32 ? gemm_fp32 : gemm_mma<64>)(sliced, stream);
  (integers ? add_slices<int32_t> : add_slices<float>)(problem, slices, stream);
}

}  // namespace cuinfer
