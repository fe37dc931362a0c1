// The implementations of the matrix product, fastest first.
#include "gemm/gemm.h"

#include "gemm/gemm_sm90.h"

namespace cuinfer {
namespace {

// With a single stage's worth of k, there is nothing for the general Hopper kernels to overlap.
bool has_long_sums(const GemmProblem& problem) { return problem.k > 128 / size_of(problem.type); }

template <Sm90Tiling kTiling>
Implementation<GemmProblem> hopper(const char* name) {
  return {.name = name,
          .run = CUINFER_GPU_ONLY(gemm_sm90<kTiling>),
          .refusal = [](const GemmProblem& problem) { return sm90_refusal(problem, kTiling); },
          .suits =
              [](const GemmProblem& problem) {
                if (kTiling.any_result) return has_long_sums(problem);
                return fastest_sm90_tiling(problem, current_card().multiprocessors) == kTiling;
              },
          .needs = Needs::hopper};
}

const char* split_k_refusal(const GemmProblem& problem) {
  if (!problem.workspace || !aligned({problem.workspace}, 4)) {
    return "there is no workspace aligned to 4 bytes";
  }
  if (problem.batches > 1) return "there are several batches";
  if (gemm_slices(problem.m, problem.n, problem.k) == 1) {
    return "the sum is short or the results are many";
  }
  return nullptr;
}

// Hopper's own kernels get through a short sum sooner than two launches do.
bool suits_split_k(const GemmProblem& problem) {
  return problem.k >= 8192 || !current_card().is_hopper() || sm90_refusal(problem, kAnyResult);
}

const char* mma_refusal(const GemmProblem& problem) {
  return problem.type == Type::f32 ? "the operands are fp32" : nullptr;
}

const char* fp32_refusal(const GemmProblem& problem) {
  return problem.type == Type::f32 ? nullptr : "the operands are not fp32";
}

}  // namespace

bool suits_large_tiles(const GemmProblem& problem) {
  const int64_t tiles =
      int64_t{ceil_div(problem.m, 128)} * ceil_div(problem.n, 128) * problem.batches;
  return least(problem.m, problem.n) > 64 && tiles >= current_card().multiprocessors;
}

const Implementations<GemmProblem>& gemm_implementations() {
  static const Implementations<GemmProblem> list = {
      {"gemm_split_k", gemm_split_k, split_k_refusal, suits_split_k},
      hopper<kTurns128x192>("gemm_sm90_turns_128x192"),
      hopper<kTurns128x128>("gemm_sm90_turns_128x128"),
      hopper<kShared128x192>("gemm_sm90_shared_128x192"),
      hopper<kShared128x256>("gemm_sm90_shared_128x256"),
      hopper<kTurns64x128>("gemm_sm90_turns_64x128"),
      hopper<kTurns64x64>("gemm_sm90_turns_64x64"),
      hopper<kAnyResult>("gemm_sm90_any_result"),
      hopper<kF16Operands>("gemm_sm90_f16"),
      hopper<kBf16Operands>("gemm_sm90_bf16"),
      {"gemm_mma_128x128", gemm_mma<128>, mma_refusal, suits_large_tiles},
      {"gemm_mma_64x64", gemm_mma<64>, mma_refusal},
      {"gemm_fp32", gemm_fp32, fp32_refusal},
  };
  return list;
}

}  // namespace cuinfer
