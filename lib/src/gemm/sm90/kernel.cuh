// The Hopper product. Blocks are persistent: one thread feeds a ring of stages by TMA, and two
// warpgroups multiply from it with wgmma. A wgmma's rows run along j and its columns along i.
#pragma once

#include "gemm/sm90/results.cuh"

namespace cuinfer {

// Results is one warp's way from sums to memory, like those of results.cuh. It keeps kHeldRegisters
// from prepare(), which comes before a tile's products, to write(). One thread of a block calls its
// Arguments' set_up() at the start, and one calls after_loads() when all operands are on their way.
template <Sm90Tiling kTiling, class Results>
struct Sm90Kernel {
  static constexpr int kThreads = 3 * kWarpgroupSize;
  static constexpr int kBlocksPerMultiprocessor = 1;
  static constexpr bool kFollowsPriorKernelItself = true;

  static constexpr int kColumns = kTiling.columns;
  static constexpr int kCluster = kTiling.cluster;
  static constexpr bool kInTurns = kTiling.in_turns;
  static constexpr int kRowBlocks = kTiling.rows / 64;
  static constexpr int kDepth = 128;  // bytes along k in a stage
  static constexpr int kABytes = kColumns * kDepth;
  static constexpr int kStageBytes = kABytes + kTiling.block_rows() * kDepth;

  using Sum = WgmmaSum<kTiling.operands>;
  using Sums = Sum[kRowBlocks][kColumns / 2];

  // Shared memory: the stages, the warps' staging areas, then the barriers.
  static constexpr int kStagingBytes = 8 * Results::kStagingBytes;
  static constexpr int kOtherBytes = kSwizzleAlignment + kStagingBytes + 256;
  static constexpr int kStages = least((kHopperSharedBytes - kOtherBytes) / kStageBytes, 8);
  static constexpr int kSharedBytes = kStages * kStageBytes + kOtherBytes;

  CUtensorMap a_map;
  CUtensorMap b_map;
  typename Results::Arguments results_arguments;
  GemmProblem problem;
  TileOrder<kTiling> order;
  int depth_steps;

  struct Shared {
    int8_t* stages;
    int8_t* staging;
    TransferBarrier* filled;
    Barrier* emptied;  // by every warp that reads the stage, in all blocks that its A goes to
  };

  static CUINFER_DEVICE int rank() { return block_index() % kCluster; }
  static CUINFER_DEVICE int first_tile() { return block_index() / kCluster; }
  static CUINFER_DEVICE int tile_step() { return block_count() / kCluster; }

  CUINFER_DEVICE Sm90Tile own_tile(int index, int tiles) const {
    return order.tile(problem.backwards ? tiles - 1 - index : index, rank());
  }

  CUINFER_DEVICE void load_stage(const Shared& shared, int stage, const Sm90Tile& tile,
                                 int l) const {
    auto* barrier = reinterpret_cast<uint64_t*>(shared.filled + stage);
    int8_t* a = shared.stages + stage * kStageBytes;
    const int a_batch = problem.a.batch_stride != 0 ? tile.batch : 0;
    const int b_batch = problem.b.batch_stride != 0 ? tile.batch : 0;
    shared.filled[stage].arrive_and_expect_tx(kStageBytes);
    cute::SM90_TMA_LOAD_3D::copy(&b_map, barrier, kNormalEviction, a + kABytes, l, tile.first_j,
                                 b_batch);
    if constexpr (kCluster == 1) {
      cute::SM90_TMA_LOAD_3D::copy(&a_map, barrier, kNormalEviction, a, l, tile.first_i, a_batch);
    } else {  // each block fetches its share of A for all
      const int line = rank() * (kColumns / kCluster);
      cute::SM90_TMA_LOAD_MULTICAST_3D::copy(&a_map, barrier, (1 << kCluster) - 1, kNormalEviction,
                                             a + line * kDepth, l, tile.first_i + line, a_batch);
    }
  }

  CUINFER_DEVICE void feed(const Shared& shared, int tiles) const {
    RingCursor cursor;
    for (int index = first_tile(); index < tiles; index += tile_step()) {
      const Sm90Tile tile = own_tile(index, tiles);
      for (int step = 0; step < depth_steps; ++step, cursor.next(kStages)) {
        shared.emptied[cursor.stage].wait(cursor.lap ^ 1);
        load_stage(shared, cursor.stage, tile, step * kDepth);
      }
    }
    results_arguments.after_loads();
    // The block must stay until its neighbours have made their last arrival at its barriers.
    if constexpr (kCluster > 1) {
      for (int step = 0; step < kStages; ++step, cursor.next(kStages)) {
        shared.emptied[cursor.stage].wait(cursor.lap ^ 1);
      }
    }
  }

  static CUINFER_DEVICE void release(const Shared& shared, int stage) {
    if constexpr (kCluster == 1) {
      if (lane_index() == 0) shared.emptied[stage].arrive();
    } else {
      shared.emptied[stage].arrive(lane_index(), lane_index() < kCluster);
    }
  }

  // Starts all of a tile's products. Returns the one stage that is still being read.
  CUINFER_DEVICE int start_products(Sums& sums, const Shared& shared, RingCursor& cursor,
                                    int first_row) const {
    const uint64_t ring = tile_descriptor(shared.stages);
    int previous = 0;
    pin_sums(sums);
#pragma unroll 1
    for (int step = 0; step < depth_steps; ++step, cursor.next(kStages)) {
      const uint64_t a = ring + cursor.stage * (kStageBytes / 16);
      const uint64_t b = a + (kABytes + first_row * kDepth) / 16;
      shared.filled[cursor.stage].wait(cursor.lap);
      cute::warpgroup_arrive();
#pragma unroll
      for (int l = 0; l < kDepth; l += 32) {
#pragma unroll
        for (int block = 0; block < kRowBlocks; ++block) {
          start_wgmma<kTiling.operands>(sums[block], b + (block * 64 * kDepth + l) / 16, a + l / 16,
                                        step > 0 || l > 0);
        }
      }
      cute::warpgroup_commit_batch();
      cute::warpgroup_wait<1>();
      if (step > 0) release(shared, previous);
      previous = cursor.stage;
    }
    return previous;
  }

  // Warps are counted from 0 to 7 here.
  CUINFER_DEVICE void multiply(const Shared& shared, int tiles, int warp) const {
    using cutlass::arch::NamedBarrier;
    const int group = warp / 4;
    const int first_row = kInTurns ? 0 : group * kTiling.rows;
    Results results(problem, results_arguments, shared.staging + warp * Results::kStagingBytes);
    RingCursor cursor;
    int index = first_tile();
    if (kInTurns && group == 1) {
      index += tile_step();
      cursor.skip(depth_steps, kStages);
    }

    for (; index < tiles; index += (kInTurns ? 2 : 1) * tile_step()) {
      const Sm90Tile tile = own_tile(index, tiles);
      const int first_j = tile.first_j + first_row + warp % 4 * kWarpRows;
      results.prepare(tile, first_j);
      // Left unset, the sums would count as live throughout, and write() could not reuse them.
      Sums sums = {};
      if (kInTurns && index != first_tile()) NamedBarrier::sync(2 * kWarpgroupSize, group);
      const int last_stage = start_products(sums, shared, cursor, first_row);
      if (kInTurns && index + tile_step() < tiles) {
        NamedBarrier::arrive(2 * kWarpgroupSize, 1 - group);
      }
      cute::warpgroup_wait<0>();
      pin_sums(sums);
      release(shared, last_stage);
      if (kInTurns) cursor.skip(depth_steps, kStages);
      results.write(sums, tile, first_j);
    }
    results.close();
  }

  CUINFER_DEVICE Shared set_up() const {
    auto* memory = shared_memory<int8_t>();
    Shared shared;
    shared.stages = memory + (0U - shared_address(memory)) % kSwizzleAlignment;
    shared.staging = shared.stages + kStages * kStageBytes;
    shared.filled = reinterpret_cast<TransferBarrier*>(shared.staging + kStagingBytes);
    shared.emptied = reinterpret_cast<Barrier*>(shared.filled + kStages);
    if (thread_index() < kStages) {
      shared.filled[thread_index()].init(1);
      shared.emptied[thread_index()].init((kInTurns ? 4 : 8) * kCluster);
      cutlass::arch::fence_barrier_init();
    } else if (thread_index() == kWarpSize) {
      cute::prefetch_tma_descriptor(&a_map);
      cute::prefetch_tma_descriptor(&b_map);
      results_arguments.set_up();
    }
    sync_block();
    if constexpr (kCluster > 1) {
      cute::cluster_arrive_relaxed();
      cute::cluster_wait();
    }
    return shared;
  }

  CUINFER_DEVICE void operator()() const {
    // The feeding warpgroup hands registers to the others when their sums need them.
    constexpr bool kMovesRegisters = kRowBlocks * kColumns / 2 + Results::kHeldRegisters >= 128;
    const int live_tiles = order.live_count(problem);
    const Shared shared = set_up();
    const int tiles = shuffle(live_tiles, 0);  // wgmma needs a loop that is seen to be uniform
    const int warp = uniform_warp_index();
    if (warp < 4) {
      if constexpr (kMovesRegisters) cutlass::arch::warpgroup_reg_dealloc<24>();
      follow_prior_kernel();
      if (warp == 0 && cute::elect_one_sync()) feed(shared, tiles);
    } else {
      if constexpr (kMovesRegisters) cutlass::arch::warpgroup_reg_alloc<240>();
      follow_prior_kernel();
      multiply(shared, tiles, warp - 4);
    }
  }
};

template <Sm90Tiling kTiling, class Results>
void launch_sm90_product(const GemmProblem& problem, const typename Results::Arguments& results,
                         cudaStream_t stream) {
  using Kernel = Sm90Kernel<kTiling, Results>;
  constexpr int kBytes = size_of(kTiling.operands);
  const auto operand_map = [&](const GemmOperand& operand, int lines, int box_lines) {
    return tensor_map({operand.data, problem.k * kBytes, lines, problem.batches,
                       operand.stride * kBytes, operand.batch_stride * kBytes},
                      Kernel::kDepth, box_lines);
  };
  const Kernel kernel = {
      .a_map = operand_map(problem.a, problem.m, kTiling.columns / kTiling.cluster),
      .b_map = operand_map(problem.b, problem.n, kTiling.block_rows()),
      .results_arguments = results,
      .problem = problem,
      .order = TileOrder<kTiling>(problem),
      .depth_steps = ceil_div(problem.k * kBytes, Kernel::kDepth)};
  const int clusters =
      least(kernel.order.count(), current_card().multiprocessors / kTiling.cluster);
  launch_blocks(kernel, clusters * kTiling.cluster, Kernel::kSharedBytes, stream, kTiling.cluster);
}

template <Sm90Tiling kTiling>
void gemm_sm90(const GemmProblem& problem, cudaStream_t stream) {
  using Results = std::conditional_t<kTiling.any_result,
                                     AnyResults<kTiling.columns, WgmmaSum<kTiling.operands>>,
                                     Int8Results<kTiling.columns>>;
  launch_sm90_product<kTiling, Results>(problem, Results::Arguments::of(problem), stream);
}

}  // namespace cuinfer
