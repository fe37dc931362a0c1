// Flash attention on Hopper. Blocks are persistent: four warps feed rings of queries, keys and
// values, and two or three warpgroups consume them with wgmma.
#pragma once

#include "attention/sm90/consumer.h"

namespace cuinfer {

template <Type kType, int kWidth, int kGroups, class Scores>
struct Sm90FlashKernel : Sm90FlashArguments {
  static constexpr int kThreads = (1 + kGroups) * kWarpgroupSize;
  static constexpr int kBlocksPerMultiprocessor = 1;
  static constexpr bool kFollowsPriorKernelItself = true;

  using Shared = Sm90FlashShared<kWidth, kGroups>;
  static constexpr int kKeys = Shared::kKeys;
  static constexpr int kSharedBytes = sizeof(Shared) + kSwizzleAlignment;
  static_assert(kSharedBytes <= kHopperSharedBytes);

  CUINFER_DEVICE void operator()() const {
    Shared& shared = set_up();
    const int warp = uniform_warp_index();
    if (warp < 4) {
      shrink_registers<kGroups == 2 ? 40 : 32>();
      follow_prior_kernel();
      if (warp == 0) feed_queries(shared);
      if (warp == 1) feed_keys(shared.key_ring, shared.keys, key_map);
      if (warp == 2) feed_keys(shared.value_ring, shared.values, value_map);
      if (warp == 3) feed_hidden_keys(shared);
    } else {
      grow_registers<kGroups == 2 ? 232 : 160>();
      follow_prior_kernel();
      FlashConsumer<kType, kWidth, kGroups, Scores>(*this, shared, warp - 4).run();
    }
  }

 private:
  CUINFER_DEVICE Shared& set_up() const {
    auto* memory = shared_memory<int8_t>();
    auto& shared =
        *reinterpret_cast<Shared*>(memory + (0U - shared_address(memory)) % kSwizzleAlignment);
    if (thread_index() == 0) {
      shared.query_ring.init(1);
      shared.key_ring.init(2);  // the tile, and its hidden keys
      shared.value_ring.init(1);
      publish_barriers();
    } else if (thread_index() == kWarpSize) {
      prefetch_map(query_map);
      prefetch_map(key_map);
      prefetch_map(value_map);
      prefetch_map(output_map);
    }
    sync_block();
    return shared;
  }

  // The consumers learn their work from here, so they never wait for a sequence's offsets.
  CUINFER_DEVICE void feed_queries(Shared& shared) const {
    auto& ring = shared.query_ring;
    RingCursor at;
    order.template for_own_work<Shared::kQueries, kKeys>(problem, [&](const FlashWork& work) {
      if (work.key_tiles == 0) return write_zeros(work);
      ring.wait_until_empty(at);
      if (is_chosen_lane()) {
        shared.works[at.stage] = work;
        ring.fill(shared.queries, at, query_map, query_corner(problem, work));
      }
      at.next(Shared::QueryRing::kStages);
    });
    ring.wait_until_empty(at);
    if (is_chosen_lane()) {
      shared.works[at.stage] = {};
      ring.filled[at.stage].arrive();
    }
  }

  // The output of a sequence with no keys, of which no box may be loaded (see maps.h).
  CUINFER_DEVICE void write_zeros(const FlashWork& work) const {
    const SequenceHead& sequence = work.sequence;
    const int bytes = size_of(problem.output_type());
    const int end = least(work.first_query + Shared::kQueries, sequence.queries);
    if (lane_index() * kWidestAccess >= problem.width * bytes) return;
#pragma unroll 1
    for (int query = work.first_query; query < end; ++query) {
      const int64_t offset = problem.output.offset(sequence.batch, sequence.head,
                                                   int64_t{sequence.first_query} + query);
      Packet<int8_t, kWidestAccess>{}.write(problem.output.data,
                                            offset * bytes + lane_index() * kWidestAccess);
    }
  }

  // Also for the values.
  CUINFER_DEVICE void feed_keys(typename Shared::KeyRing& ring,
                                typename Shared::KeyRing::Tiles& tiles,
                                const CUtensorMap& map) const {
    RingCursor at;
    order.template for_own_work<Shared::kQueries, kKeys>(problem, [&](const FlashWork& work) {
      BoxCorner corner = key_corner(problem, work.sequence, group.divide(work.sequence.head));
#pragma unroll 1
      for (int tile = 0; tile < work.key_tiles; ++tile, corner.line += kKeys) {
        ring.wait_until_empty(at);
        if (is_chosen_lane()) ring.fill(tiles, at, map, corner);
        at.next(Shared::KeyRing::kStages);
      }
    });
  }

  // A warp of its own, so that no tile's load waits for a read of the mask.
  CUINFER_DEVICE void feed_hidden_keys(Shared& shared) const {
    RingCursor at;
    order.template for_own_work<Shared::kQueries, kKeys>(problem, [&](const FlashWork& work) {
#pragma unroll 1
      for (int tile = 0; tile < work.key_tiles; ++tile) {
        const auto hidden = HiddenKeys<kKeys>::find(problem.mask, work.sequence, tile * kKeys);
        shared.key_ring.wait_until_empty(at);
        if (is_chosen_lane()) {
          shared.hidden[at.stage] = hidden;
          shared.key_ring.filled[at.stage].arrive();
        }
        at.next(Shared::KeyRing::kStages);
      }
    });
  }
};

template <Type kType, int kWidth, int kGroups, class Scores>
void launch_flash_kernel(const FlashProblem& problem, cudaStream_t stream) {
  using Kernel = Sm90FlashKernel<kType, kWidth, kGroups, Scores>;
  constexpr int kQueries = Kernel::Shared::kQueries;
  const int multiprocessors = current_card().multiprocessors;
  const Sm90FlashArguments arguments = {
      map_of_rows(problem, problem.query, problem.query_heads, problem.queries, kQueries),
      map_of_rows(problem, problem.key, problem.key_heads, problem.keys, Kernel::kKeys),
      map_of_rows(problem, problem.value, problem.key_heads, problem.keys, Kernel::kKeys),
      map_of_rows(problem, problem.output, problem.query_heads, problem.queries, 16),
      problem,
      FlashOrder(problem, kQueries, multiprocessors),
      Divisor(problem.query_heads / problem.key_heads)};
  launch_on_hopper(Kernel{arguments}, least(arguments.order.shares(), multiprocessors),
                   Kernel::kSharedBytes, stream);
}

// With narrow heads the softmax takes the time, and two warps do not keep a scheduler busy.
inline bool suits_three_groups(const FlashProblem& problem) {
  constexpr double kStepRatio = 1.3;  // of three warpgroups to two, measured on an H200
  const auto rounds = [&](int tile_queries) {
    const int multiprocessors = current_card().multiprocessors;
    return ceil_div(FlashOrder(problem, tile_queries, multiprocessors).shares(), multiprocessors);
  };
  return kStepRatio * rounds(192) < rounds(128);
}

template <Type kType, int kWidth>
void launch_flash_sm90(const FlashProblem& problem, cudaStream_t stream) {
  if (!PlainScores::takes(problem))
    return launch_flash_kernel<kType, kWidth, 2, BiasedScores>(problem, stream);
  if constexpr (kWidth == 64) {
    if (suits_three_groups(problem))
      return launch_flash_kernel<kType, kWidth, 3, PlainScores>(problem, stream);
  }
  launch_flash_kernel<kType, kWidth, 2, PlainScores>(problem, stream);
}

template <Type kType>
void run_flash_sm90(const FlashProblem& problem, cudaStream_t stream) {
  if (problem.width <= 64) return launch_flash_sm90<kType, 64>(problem, stream);
  if (problem.width <= 128) return launch_flash_sm90<kType, 128>(problem, stream);
  if (problem.width <= 192) return launch_flash_sm90<kType, 192>(problem, stream);
  launch_flash_sm90<kType, kSm90WidestHead>(problem, stream);
}

}  // namespace cuinfer
