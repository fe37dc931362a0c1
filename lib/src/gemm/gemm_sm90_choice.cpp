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

// The times of Sm90Cost, fitted by least squares to `perf --impl all` on the int8 products of
// bert_int8.
struct Cost {
  Sm90Tiling tiling;
  double first_product;
  double later_product;
  double plain_results;
  double activated_results;
};

constexpr Cost kCosts[] = {
    {kTurns128x192, 3.28, 4.18, 2.17, 5.80},  {kTurns128x128, 2.08, 3.05, 1.50, 3.21},
    {kShared128x192, 3.80, 3.63, 1.24, 2.47}, {kShared128x256, 4.77, 4.68, 1.62, 2.99},
    {kTurns64x128, 1.29, 2.86, 0.74, 1.61},   {kTurns64x64, 1.00, 1.61, 0.74, 1.07},
};

}  // namespace

const char* sm90_refusal(const GemmProblem& problem, const Sm90Tiling& tiling) {
  constexpr int64_t kLargestTmaStride = (int64_t{1} << 39) - 1;  // in elements of up to 2 bytes
  constexpr int kLargestCount = (1 << 30) - 256;  // as bytes and rounded up, it fits an int
  if (problem.type != tiling.operands) return "it is for another type of operands";
  if (!problem.a.k_major || !problem.b.k_major) return "the operations are not (T, N)";
  if (problem.k == 0) return "k is 0";
  if (!lines_aligned(problem.a, problem.type, 16) || !lines_aligned(problem.b, problem.type, 16)) {
    return "a row of A or B is not aligned to 16 bytes";
  }
  if (std::max({problem.a.batch_stride, problem.b.batch_stride, problem.epilogue.batch_stride}) >
          kLargestTmaStride ||
      std::max<int64_t>({problem.m, problem.n, problem.k, cluster_tiles(problem, tiling)}) >
          kLargestCount) {
    return "a size or stride is too large for it";
  }
  return tiling.any_result ? nullptr : tma_store_refusal(problem);
}

double estimated_sm90_time(const GemmProblem& problem, const Sm90Tiling& tiling,
                           const Sm90Cost& cost, int multiprocessors) {
  const double depth = problem.k / 1024.0;
  const double first = cost.first_product * depth + cost.results;
  const double product = cost.later_product * depth;
  const double later = tiling.in_turns ? std::max(product, first / 2) : product + cost.results;
  const int clusters = std::max(multiprocessors / tiling.cluster, 1);
  return first +
         later * static_cast<double>(ceil_div(cluster_tiles(problem, tiling), clusters) - 1);
}

Sm90Tiling fastest_sm90_tiling(const GemmProblem& problem, int multiprocessors) {
  const auto time = [&](const Cost& cost) {
    const bool is_plain = problem.epilogue.activation == Activation::none;
    return estimated_sm90_time(problem, cost.tiling,
                               {cost.first_product, cost.later_product,
                                is_plain ? cost.plain_results : cost.activated_results},
                               multiprocessors);
  };
  return std::ranges::min(kCosts, {}, time).tiling;
}

}  // namespace cuinfer
