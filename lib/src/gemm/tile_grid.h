// The square tile of the result that a block of a portable kernel computes.
#pragma once

#include "device/kernel.h"
#include "gemm/gemm.h"

namespace cuinfer {

struct GemmTile {
  int batch;
  int first_i;
  int first_j;
  int k;
};

// From L2, since no wait for the prior kernel need have emptied L1.
CUINFER_DEVICE int read_live_n(const GemmProblem& problem) {
  return *static_cast<const volatile int*>(problem.live_n);
}

template <int kTile>
int64_t tile_count(const GemmProblem& problem) {
  return int64_t{ceil_div(problem.m, kTile)} * ceil_div(problem.n, kTile) * problem.batches;
}

template <int kTile>
CUINFER_DEVICE GemmTile own_tile(const GemmProblem& problem) {
  const int across = ceil_div(problem.m, kTile);
  const int down = ceil_div(problem.n, kTile);
  const int row = block_index() / across;
  const int batch = row / down;
  return {batch, block_index() % across * kTile, row % down * kTile,
          problem.k - (batch == problem.batches - 1 ? problem.last_batch_shortfall : 0)};
}

}  // namespace cuinfer
