#include <algorithm>
#include <bit>

#include "gemm/gemm_sm90.h"

namespace cuinfer {
namespace {

const char* tma_store_refusal(const GemmProblem& problem) {
  const GemmEpilogue& epilogue = problem.epilogue;
  if (epilogue.type != Type::i8) return "C is not int8";
  if (epilogue.i_stride != 1) return "the store is transposed";
  if (!lines_aligned({epilogue.c, epilogue.j_stride, epilogue.batch_stride}, Type::i8, 16)) {
    return "a column of C is not aligned to 16 bytes";
  }
  // A TMA store writes whole pieces of 16 bytes, even past the end of a line.
  if (problem.m % 16 != 0) return "m is not a multiple of 16";
  const GemmScalars& scalars = epilogue.scalars;
  if (!epilogue.beta_scales_output &&
      (scalars.device_beta || std::bit_cast<float>(scalars.beta) != 0)) {
    return "beta is not known to be 0";
  }
  return nullptr;
}

int64_t cluster_tiles(const GemmProblem& problem, const Sm90Tiling& tiling) {
  return int64_t{ceil_div(problem.m, tiling.columns)} *
         ceil_div(problem.n, tiling.block_rows() * tiling.cluster) * problem.batches;
}

// The clock cycles of the busiest multiprocessor.
double estimated_cycles(const GemmProblem& problem, const Sm90Tiling& tiling, int multiprocessors) {
  constexpr double kProductsPerCycle = 4096;
  constexpr double kLoadBytesPerCycle = 48;
  const double results = tiling.block_rows() * tiling.columns;
  const double lines = tiling.block_rows() + static_cast<double>(tiling.columns) / tiling.cluster;
  const double multiply =
      problem.k * std::max(results / kProductsPerCycle, lines / kLoadBytesPerCycle);
  const double finish = results / (problem.epilogue.activation == Activation::none ? 14 : 8);
  const auto tiles = static_cast<double>(
      ceil_div(cluster_tiles(problem, tiling), multiprocessors / tiling.cluster));
  if (!tiling.in_turns) return tiles * (multiply + finish * 0.8);
  return (tiles - 1) * std::max(multiply, (multiply + finish) / 2) + multiply + finish;
}

}  // namespace

const char* sm90_refusal(const GemmProblem& problem, const Sm90Tiling& tiling) {
  constexpr int64_t kLargestTmaStride = (int64_t{1} << 40) - 1;
  constexpr int kLargestCount = 1 << 30;  // leaves room to round up in an int
  if (problem.type != Type::i8) return "the operands are not int8";
  if (!problem.a.k_major || !problem.b.k_major) return "the operations are not (T, N)";
  if (problem.k == 0) return "k is 0";
  if (!lines_aligned(problem.a, Type::i8, 16) || !lines_aligned(problem.b, Type::i8, 16)) {
    return "a row of A or B is not aligned to 16 bytes";
  }
  if (std::max({problem.a.batch_stride, problem.b.batch_stride, problem.epilogue.batch_stride}) >
          kLargestTmaStride ||
      std::max<int64_t>({problem.m, problem.n, cluster_tiles(problem, tiling)}) > kLargestCount) {
    return "a size or stride is too large for it";
  }
  return tiling.any_result ? nullptr : tma_store_refusal(problem);
}

Sm90Tiling fastest_sm90_tiling(const GemmProblem& problem, int multiprocessors) {
  return std::min({kTurns128x192, kTurns128x128, kShared128x192, kShared128x256, kShared256x192,
                   kTurns64x128, kTurns64x64},
                  [&](const Sm90Tiling& a, const Sm90Tiling& b) {
                    return estimated_cycles(problem, a, multiprocessors) <
                           estimated_cycles(problem, b, multiprocessors);
                  });
}

}  // namespace cuinfer
