// The Hopper flash kernel's arguments, and its shared memory.
#pragma once

#include "attention/scores.h"
#include "attention/sm90/maps.h"

namespace cuinfer {

constexpr int kSm90LineBytes = 128;  // 64 columns of a row
constexpr int kSm90Consumers = 8;    // warps, of 16 queries each

struct Sm90FlashArguments {
  CUtensorMap query_map;
  CUtensorMap key_map;
  CUtensorMap value_map;
  CUtensorMap output_map;
  FlashProblem problem;
  FlashOrder order;
  Divisor group;  // the query heads of a key head
};

// What comes with a stage is read by lane 0 alone, which also releases the stage: compute-sanitizer
// does not take one lane's arrival to cover the reads of the others.
template <class Note>
CUINFER_DEVICE Note read_by_first_lane(const Note& shared) {
  return lane_index() == 0 ? shared : Note{};
}

template <class Note>
CUINFER_DEVICE Note of_first_lane(const Note& own) {
  constexpr int kWords = sizeof(Note) / 4;
  uint32_t words[kWords];
  memcpy(words, &own, sizeof(Note));
#pragma unroll
  for (int i = 0; i < kWords; ++i) words[i] = shuffle(words[i], 0);
  return same_bits<Note>(words);
}

// Stages that one warp fills and all consumers read. A tile is a box for each 64 columns.
template <int kStageCount, int kRows, int kBoxCount>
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
      emptied[stage].init(kSm90Consumers);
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

  // For a consumer warp that is done with a stage.
  CUINFER_DEVICE void release(RingCursor& at) {
    sync_warp();
    if (lane_index() == 0) emptied[at.stage].arrive();
    at.next(kStages);
  }
};

// Heads narrower than kWidth arrive padded with zeros. The tiles take 192 KB at every width.
template <int kWidth>
struct Sm90FlashShared {
  static constexpr int kBoxes = kWidth / 64;
  static constexpr int kKeys = kWidth <= 128 ? 128 : kWidth == 192 ? 96 : 64;  // in a tile
  static constexpr int kOutputBoxes = 2;

  using QueryRing = TileRing<(kWidth == 64 ? 4 : kWidth == 128 ? 2 : 1), kSm90Queries, kBoxes>;
  using KeyRing = TileRing<(kWidth == 64 ? 4 : 2), kKeys, kBoxes>;

  alignas(kSwizzleAlignment) typename QueryRing::Tiles queries;
  typename KeyRing::Tiles keys;
  typename KeyRing::Tiles values;
  int8_t outputs[kSm90Consumers][kOutputBoxes][16 * kSm90LineBytes];
  alignas(16) FlashWork works[QueryRing::kStages];         // that of each tile of queries
  alignas(16) HiddenKeys<kKeys> hidden[KeyRing::kStages];  // those of each tile of keys
  QueryRing query_ring;
  KeyRing key_ring;
  KeyRing value_ring;
};

}  // namespace cuinfer
