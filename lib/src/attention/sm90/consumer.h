// A warp that computes attention for 16 queries of each of its block's tiles.
//
// A step starts the scores of one tile of keys and then the product of the step before with its
// values, and takes the softmax while that runs. The warpgroups start their steps in turns, so
// that one's products also cover another's softmax. Steps run on from one tile of queries into
// the next, which matters when each has few keys.
#pragma once

#include "attention/sm90/stages.h"

namespace cuinfer {

template <Type kType, int kWidth, int kGroups, class Scores>
class FlashConsumer {
 public:
  using Shared = Sm90FlashShared<kWidth, kGroups>;

  CUINFER_DEVICE FlashConsumer(const Sm90FlashArguments& arguments, Shared& shared, int warp)
      : arguments_(arguments), shared_(shared), warp_(warp) {}

  CUINFER_DEVICE void run() {
    if (!take_work()) return;
    shared_.key_ring.wait_until_full(key_at_);
    if (group() > 0) take_turn();
    start_scores();
    pass_turn();
    wait_for_wgmmas<0>();
    weigh(0);
    pack();

    for (;;) {
#pragma unroll 1
      for (int tile = 1; tile < work_.key_tiles; ++tile) {
        step(tile, tile > 1);
        scale_rows(sums_, correction_);
      }
      const bool has_sums = work_.key_tiles > 1;
      const BoxCorner corner = query_corner(arguments_.problem, work_);
      const float normalizers[] = {softmax_.normalizer(0), softmax_.normalizer(1)};
      if (!take_work()) {
        take_turn();
        start_values(has_sums);
        if (group() < kGroups - 1) pass_turn();
        finish_values();
        write_output(corner, normalizers);
        break;
      }
      step(0, has_sums);
      write_output(corner, normalizers);
    }
    if (is_chosen_lane()) wait_for_stores();
  }

 private:
  using T = std::conditional_t<kType == Type::f16, __half, __nv_bfloat16>;
  using QueryRing = typename Shared::QueryRing;
  using KeyRing = typename Shared::KeyRing;
  static constexpr int kKeys = Shared::kKeys;

  CUINFER_DEVICE int group() const { return warp_ / 4; }
  CUINFER_DEVICE void take_turn() const { wait_at_named_barrier(group(), 2 * kWarpgroupSize); }
  CUINFER_DEVICE void pass_turn() const {
    pass_named_barrier(group() == kGroups - 1 ? 0 : group() + 1, 2 * kWarpgroupSize);
  }

  CUINFER_DEVICE bool take_work() {
    shared_.query_ring.wait_until_full(query_at_);
    work_ = shared_.works[query_at_.stage];
    work_.key_tiles = shuffle(work_.key_tiles, 0);  // wgmma needs a loop that is seen to be uniform
    softmax_ = {};
    return work_.key_tiles > 0;
  }

  CUINFER_DEVICE void step(int tile, bool has_sums) {
    shared_.key_ring.wait_until_full(key_at_);
    take_turn();
    start_scores();
    start_values(has_sums);
    pass_turn();
    wait_for_wgmmas<1>();
    weigh(tile);
    // This returns at once. Its loop keeps ptxas from moving the next wait above the exponentials.
    shared_.value_ring.wait_until_full(value_at_);
    finish_values();
    pack();
  }

  CUINFER_DEVICE void start_scores() {
    const uint64_t queries = tile_descriptor(shared_.queries) +
                             (query_at_.stage * QueryRing::kTileBytes / 16) +
                             group() * (64 * kSm90LineBytes / 16);
    const uint64_t keys =
        tile_descriptor(shared_.keys) + key_at_.stage * (KeyRing::kTileBytes / 16);
    pin_sums(scores_);
    begin_wgmmas();
#pragma unroll
    for (int byte = 0; byte < 2 * kWidth; byte += 32) {
      const int box = byte / kSm90LineBytes;
      const int within = byte % kSm90LineBytes;
      start_wgmma<kType>(scores_, queries + (box * QueryRing::kBoxBytes + within) / 16,
                         keys + (box * KeyRing::kBoxBytes + within) / 16, byte > 0);
    }
    commit_wgmmas();
  }

  CUINFER_DEVICE void start_values(bool has_sums) {
    const uint64_t values = tile_descriptor(shared_.values, kSm90LineBytes, KeyRing::kBoxBytes) +
                            value_at_.stage * (KeyRing::kTileBytes / 16);
    shared_.value_ring.wait_until_full(value_at_);
    pin_sums(sums_);
    pin_sums(weights_);
    begin_wgmmas();
#pragma unroll
    for (int key = 0; key < kKeys; key += 16) {
      start_wgmma<kType>(sums_, weights_[key / 16], values + key * kSm90LineBytes / 16,
                         has_sums || key > 0);
    }
    commit_wgmmas();
  }

  CUINFER_DEVICE void finish_values() {
    wait_for_wgmmas<0>();
    pin_sums(sums_);
    pin_sums(weights_);
    shared_.value_ring.release(value_at_);
  }

  // From the finished products of queries and keys to their weights.
  CUINFER_DEVICE void weigh(int tile) {
    const FlashProblem& problem = arguments_.problem;
    pin_sums(scores_);
    const HiddenKeys<kKeys> hidden = shared_.hidden[key_at_.stage];
    shared_.key_ring.release(key_at_);
    if (tile == work_.key_tiles - 1) shared_.query_ring.release(query_at_);

    const ScoreCorner corner = {work_.first_query + 16 * warp_, tile * kKeys};
    Scores::apply(scores_, problem, work_.sequence, corner);
    hidden.hide(scores_);
    if (problem.causal)
      hide_later_keys(scores_, work_.sequence.position(corner.query) - corner.key);
    softmax_.weigh(scores_, Scores::factor(problem), correction_);
    pin_sums(scores_);
  }

  CUINFER_DEVICE void pack() {
#pragma unroll
    for (int i = 0; i < kKeys / 16; ++i) {
      pack_weights<T>(weights_[i], scores_[2 * i], scores_[2 * i + 1]);
    }
  }

  CUINFER_DEVICE void write_output(BoxCorner corner, const float (&normalizers)[2]) {
    if constexpr (kType == Type::f16 && std::is_same_v<Scores, PlainScores>) {
      if (arguments_.problem.gives_codes) return write_as<int8_t>(corner, normalizers);
    }
    write_as<T>(corner, normalizers);
  }

  // Through the warp's own boxes, which TMA clips to the sequence and the head's width.
  template <class Out>
  CUINFER_DEVICE void write_as(BoxCorner corner, const float (&normalizers)[2]) {
    constexpr int kRowBytes = kWidth * sizeof(Out);
    constexpr int kTileBytes = 8 * sizeof(Out);  // of a row of sums_[tile]
    constexpr int kRoundBytes = Shared::kOutputBoxes * kSm90LineBytes;
    auto& boxes = shared_.outputs[warp_];
    const int row = lane_index() / 4;
    corner.line += 16 * warp_;
#pragma unroll
    for (int first = 0; first < kRowBytes; first += kRoundBytes) {
      if (is_chosen_lane()) wait_for_stores();
      sync_warp();
#pragma unroll
      for (int byte = 0; byte < kRoundBytes; byte += kTileBytes) {
        if (first + byte >= kRowBytes) continue;
        const float(&four)[4] = sums_[(first + byte) / kTileBytes];
        int8_t* const place = boxes[byte / kSm90LineBytes] + row * kSm90LineBytes +
                              (byte / 16 % 8 ^ row) * 16 + byte % 16 +
                              lane_index() % 4 * (kTileBytes / 4);
#pragma unroll
        for (int i = 0; i < 2; ++i) {
          write_pair<Out>(four[2 * i] * normalizers[i], four[2 * i + 1] * normalizers[i],
                          place + 8 * i * kSm90LineBytes);
        }
      }
      publish_box();
      sync_warp();
      if (is_chosen_lane()) {
#pragma unroll
        for (int box = 0; box < Shared::kOutputBoxes; ++box) {
          corner.byte = first + box * kSm90LineBytes;
          if (corner.byte < kRowBytes) store_box(boxes[box], arguments_.output_map, corner);
        }
      }
    }
  }

  const Sm90FlashArguments& arguments_;
  Shared& shared_;
  int warp_;  // among the consumers
  RingCursor query_at_;
  RingCursor key_at_;
  RingCursor value_at_;
  FlashWork work_;
  OnlineSoftmax softmax_;
  float correction_[2];
  float scores_[kKeys / 8][4];
  uint32_t weights_[kKeys / 16][4];  // of the step before, until its values are summed
  float sums_[kWidth / 8][4];
};

}  // namespace cuinfer
