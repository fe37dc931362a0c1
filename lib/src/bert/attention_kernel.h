// Int8 attention with a head's logits kept on chip.
//
// Probabilities are rounded after they are normalised, so an online softmax cannot compute them,
// and a query's logits must all be kept. `Logits` says where. A block holds one head's keys and
// values, and each warp takes 16 queries at a time. Instruction issue is the limit, not the tensor
// cores.
#pragma once

#include "bert/attention_head.h"
#include "device/quantize.h"

namespace cuinfer {

template <class Logits, int kWarps>
struct AttentionKernel {
  static constexpr int kThreads = kWarps * kWarpSize;
  static constexpr int kBlocksPerMultiprocessor = Logits::kWarpsPerMultiprocessor / kWarps;
  static constexpr int kWidth = Logits::kWidth;
  using Head = typename Logits::Head;

  AttentionProblem problem;
  Logits logits;
  int blocks_per_head;

  static constexpr int shared_bytes(int length) {
    return Head::shared_bytes(length) + kWarps * Logits::warp_bytes(Head::chunks_for(length));
  }

  CUINFER_DEVICE void write_results(const int32_t (&results)[kWidth / 8][4], int64_t head_start,
                                    int first_query) const {
    constexpr int kTiles = kWidth / 8;
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const int query = first_query + row * 8 + lane_index() / 4;
      if (query >= problem.length) continue;
      float values[2 * kTiles];
#pragma unroll
      for (int i = 0; i < 2 * kTiles; ++i)
        values[i] = static_cast<float>(results[i % kTiles][row * 2 + i / kTiles]);
      write_quantized(values, problem.output_scale, problem.output,
                      head_start + query * kWidth + lane_index() % 4 * 2 * kTiles);
    }
  }

  CUINFER_DEVICE void operator()() const {
    const int length = problem.length;
    const int head_index = block_index() / blocks_per_head;
    const int64_t head_start = int64_t{head_index} * length * kWidth;
    const int query_step = blocks_per_head * kWarps * kTileQueries;
    int first_query = (block_index() % blocks_per_head * kWarps + warp_index()) * kTileQueries;
    typename Head::Queries queries;
    Head::read_queries(queries, problem.query + head_start, first_query, length - 1);

    auto* memory = shared_memory<int8_t>();
    Head head(memory, length);
    const int8_t* mask =
        problem.mask ? problem.mask + int64_t{head_index / problem.heads} * length : nullptr;
    head.template fill<kWarps>(problem.key + head_start, problem.value + head_start, mask, length);
    int8_t* warp_memory =
        memory + Head::shared_bytes(length) + warp_index() * Logits::warp_bytes(head.chunks());

    for (; first_query < length; first_query += query_step) {
      typename Head::Results results = {};
      logits.attend(results, head, queries, warp_memory);
      if (first_query + query_step < length) {
        Head::read_queries(queries, problem.query + head_start, first_query + query_step,
                           length - 1);
      }
      write_results(results, head_start, first_query);
    }
  }
};

}  // namespace cuinfer
