// Int8 attention with a head's logits kept on chip.
//
// Probabilities are rounded after they are normalised, so an online softmax cannot compute them,
// and a query's logits must all be kept. `Logits` says where. A block holds one head's keys and
// values, and each warp takes 16 queries at a time. Instruction issue is the limit, not the tensor
// cores.
#pragma once

#include "bert/attention_team.h"
#include "device/quantize.h"

namespace cuinfer {

template <class Logits, int kWarps>
struct AttentionKernel {
  using Head = typename Logits::Head;
  using Team = typename Logits::Team;
  static constexpr int kThreads = kWarps * kWarpSize;
  static constexpr int kBlocksPerMultiprocessor = Logits::kWarpsPerMultiprocessor / kWarps;
  static constexpr int kWidth = Logits::kWidth;
  static constexpr int kRoundQueries = kWarps / Logits::kTeamSize * kTileQueries;

  AttentionProblem problem;
  Logits logits;
  Divisor blocks_per_head;
  Divisor heads;

  // Shared memory holds each warp's next queries, the head, and what the warps need for the logits.
  static constexpr int kTileBytes = kTileQueries * Head::kPitch;
  static constexpr int shared_bytes(int length) {
    return Head::shared_bytes(length) +
           kWarps * (kTileBytes + Logits::warp_bytes(Head::chunks_for(length)));
  }

  static CUINFER_DEVICE int first_query(int round_start) {
    return round_start + warp_index() / Logits::kTeamSize * kTileQueries;
  }
  static CUINFER_DEVICE int8_t* own_tile() {
    return shared_memory<int8_t>() + warp_index() * kTileBytes;
  }

  // Rows past the last are zero.
  CUINFER_DEVICE void fetch_queries(int64_t head_start, int round_start) const {
#pragma unroll
    for (int step = 0; step < kWidth / 32; ++step) {
      const int piece = step * kWarpSize + lane_index();
      const int in_head = first_query(round_start) * kWidth + piece * 16;
      const bool inside = in_head < problem.length * kWidth;
      copy_async(own_tile() + piece / Head::kPieces * Head::kPitch + piece % Head::kPieces * 16,
                 problem.query + head_start + (inside ? in_head : 0), !inside);
    }
    commit_copies();
  }

  static CUINFER_DEVICE void take_queries(typename Head::Queries& queries) {
    wait_for_copies<0>();
    sync_warp();
#pragma unroll
    for (int step = 0; step < kWidth / 32; ++step) {
      const int query = lane_index() % 16 ^ Team::member() * 8;
      load_matrices(queries[step],
                    own_tile() + query * Head::kPitch + step * 32 + lane_index() / 16 * 16);
    }
    sync_warp();
  }

  CUINFER_DEVICE void write_results(const typename Head::Results& results, const Team& team,
                                    int64_t head_start, int round_start) const {
    constexpr int kTiles = kWidth / 8;
    int32_t rows[2][Team::kRowResults];
#pragma unroll
    for (int i = 0; i < 4 * kTiles; ++i) {
      rows[i / (2 * kTiles)][i % (2 * kTiles)] = results[i % kTiles][i / kTiles];
    }
    team.share_results(rows);
#pragma unroll
    for (int row = 0; row < Team::kRowsFinished; ++row) {
      const int query = first_query(round_start) + Team::query_of(row);
      if (query >= problem.length) continue;
      float values[Team::kRowResults];
#pragma unroll
      for (int i = 0; i < Team::kRowResults; ++i) values[i] = static_cast<float>(rows[row][i]);
      write_quantized(values, problem.output_scale, problem.output + head_start,
                      query * kWidth + lane_index() % 4 * Team::kRowResults);
    }
  }

  CUINFER_DEVICE void operator()() const {
    const int length = problem.length;
    const int head_index = blocks_per_head.divide(block_index());
    const int64_t head_start = int64_t{head_index} * length * kWidth;
    const int round_step = blocks_per_head.value() * kRoundQueries;
    int round_start = (block_index() - head_index * blocks_per_head.value()) * kRoundQueries;
    fetch_queries(head_start, round_start);

    int8_t* memory = shared_memory<int8_t>() + kWarps * kTileBytes;
    Head head(memory, length);
    const int8_t* mask =
        problem.mask ? problem.mask + int64_t{heads.divide(head_index)} * length : nullptr;
    head.template fill<kWarps>(problem.key + head_start, problem.value + head_start, mask, length);
    memory += Head::shared_bytes(length);

    for (; round_start < length; round_start += round_step) {
      typename Head::Queries queries;
      take_queries(queries);
      if (round_start + round_step < length) fetch_queries(head_start, round_start + round_step);
      typename Head::Results results = {};
      logits.attend(results, head, queries, memory);
      write_results(results, Team(memory), head_start, round_start);
    }
  }
};

}  // namespace cuinfer
