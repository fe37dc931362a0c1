// The Hopper flash kernel's arguments, and its shared memory.
#pragma once

#include "attention/scores.h"
#include "attention/sm90/maps.h"

namespace cuinfer {

constexpr int kSm90LineBytes = 128;  // 64 columns of a row

struct Sm90FlashArguments {
  CUtensorMap query_map;
  CUtensorMap key_map;
  CUtensorMap value_map;
  CUtensorMap output_map;
  FlashProblem problem;
  FlashOrder order;
  Divisor group;  // the query heads of a key head
};

// Stages that one warp fills and all consumers read. A tile is a box for each 64 columns.
template <int kStageCount, int kRows, int kBoxCount, int kGroups>
struct TileRing {
  static constexpr int kStages = kStageCount;
  static constexpr int kBoxes = kBoxCount;
  static constexpr int kBoxBytes = kRows * kSm90LineBytes;
  static constexpr int kTileBytes = kBoxes * kBoxBytes;

  using Tiles = int8_t[kStages][kBoxes][kBoxBytes];

  TransferBarrier filled[kStages];
  Barrier emptied[kStages];

  CUINFER_DEVICE void init(int arrivals_to_fill) {
    for (int stage = 0; stage < kStages; ++stage) {
      filled[stage].init(arrivals_to_fill);
      emptied[stage].init(kGroups * kWarpgroupSize);
    }
  }

  CUINFER_DEVICE void wait_until_empty(RingCursor at) { emptied[at.stage].wait(at.lap ^ 1); }
  CUINFER_DEVICE void wait_until_full(RingCursor at) { filled[at.stage].wait(at.lap); }

  // For one lane. It counts as an arrival.
  CUINFER_DEVICE void fill(Tiles& tiles, RingCursor at, const CUtensorMap& map, BoxCorner corner) {
    filled[at.stage].arrive_and_expect_tx(kTileBytes);
#pragma unroll
    for (int box = 0; box < kBoxes; ++box) {
      corner.byte = box * kSm90LineBytes;
      load_box(tiles[at.stage][box], map, corner, filled[at.stage]);
    }
  }

  // For a consumer warp that is done with a stage. Every lane arrives, since compute-sanitizer does
  // not take one lane's arrival to cover what the others have read.
  CUINFER_DEVICE void release(RingCursor& at) {
    emptied[at.stage].arrive();
    at.next(kStages);
  }
};

// Heads narrower than kWidth arrive padded with zeros. Each of kGroups warpgroups has 64 queries.
template <int kWidth, int kGroups>
struct Sm90FlashShared {
  static constexpr int kBoxes = kWidth / 64;
  static constexpr int kQueries = 64 * kGroups;                                // in a tile
  static constexpr int kKeys = kWidth <= 128 ? 128 : kWidth == 192 ? 96 : 64;  // in a tile
  static constexpr int kOutputBoxes = least(kBoxes, 2);

  using QueryRing = TileRing<(kWidth == 64 ? 3 : kWidth == 128 ? 2 : 1), kQueries, kBoxes, kGroups>;
  using KeyRing = TileRing<(kWidth == 64 ? 4 : 2), kKeys, kBoxes, kGroups>;

  alignas(kSwizzleAlignment) typename QueryRing::Tiles queries;
  typename KeyRing::Tiles keys;
  typename KeyRing::Tiles values;
  int8_t outputs[4 * kGroups][kOutputBoxes][16 * kSm90LineBytes];
  alignas(16) FlashWork works[QueryRing::kStages];         // that of each tile of queries
  alignas(16) HiddenKeys<kKeys> hidden[KeyRing::kStages];  // those of each tile of keys
  QueryRing query_ring;
  KeyRing key_ring;
  KeyRing value_ring;
};

}  // namespace cuinfer
