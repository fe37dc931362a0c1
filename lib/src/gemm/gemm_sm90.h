// The Hopper products: their tilings, what they accept, and which is fastest for a problem.
#pragma once

#include "gemm/gemm.h"

namespace cuinfer {

// A block has two warpgroups that multiply. Each computes `rows` along j by `columns` along i.
struct Sm90Tiling {
  int rows;
  int columns;
  // In turns, the two take different tiles, and one finishes its results while the other
  // multiplies. Otherwise they share a tile of twice the rows, and with it the loads of A.
  bool in_turns;
  int cluster;  // blocks along j that share the loads of A
  // True for the kernels that take every result type and option; the others store int8 by TMA.
  bool any_result = false;
  Type operands = Type::i8;

  CUINFER_HOST_DEVICE constexpr int block_rows() const { return in_turns ? rows : 2 * rows; }
  bool operator==(const Sm90Tiling&) const = default;
};

constexpr Sm90Tiling kTurns128x192 = {128, 192, true, 2};
constexpr Sm90Tiling kTurns128x128 = {128, 128, true, 2};
constexpr Sm90Tiling kShared128x192 = {64, 192, false, 2};
constexpr Sm90Tiling kShared128x256 = {64, 256, false, 2};
constexpr Sm90Tiling kTurns64x128 = {64, 128, true, 1};
constexpr Sm90Tiling kTurns64x64 = {64, 64, true, 1};
constexpr Sm90Tiling kAnyResult = {128, 128, true, 2, true};
constexpr Sm90Tiling kF16Operands = {128, 128, true, 2, true, Type::f16};
constexpr Sm90Tiling kBf16Operands = {128, 128, true, 2, true, Type::bf16};

// Each is instantiated in a file of its own.
template <Sm90Tiling kTiling>
void gemm_sm90(const GemmProblem& problem, cudaStream_t stream);

const char* sm90_refusal(const GemmProblem& problem, const Sm90Tiling& tiling);

// Microseconds for one tile on an H100. Products are per 1024 of k. The first tile finds the ring
// filling.
struct Sm90Cost {
  double first_product;
  double later_product;
  double results;
};

// The time of the busiest multiprocessor.
double estimated_sm90_time(const GemmProblem& problem, const Sm90Tiling& tiling,
                           const Sm90Cost& cost, int multiprocessors);

// Of the tilings that store int8.
Sm90Tiling fastest_sm90_tiling(const GemmProblem& problem, int multiprocessors);

}  // namespace cuinfer
