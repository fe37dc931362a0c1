// One head's keys and values in shared memory, laid out as mma operands.
#pragma once

#include <numbers>

#include "bert/attention.h"
#include "device/packet.h"
#include "device/reduce.h"

namespace cuinfer {

constexpr int kChunkKeys = 32;  // the depth of an int8 mma
constexpr int kMostChunks = 32;
constexpr int kTileQueries = 16;  // the rows of an mma

// A lane holds 16 logits of a chunk, in the layout of an mma's first operand: word w is of row
// w % 2, and this is the key slot of its byte b.
CUINFER_DEVICE int key_slot(int word, int byte) {
  return word / 2 * 16 + byte / 2 * 8 + lane_index() % 4 * 2 + byte % 2;
}

// log2 of the ratio between the weights of neighbouring logits. From 2^-128 down every weight but
// the largest is 0, and a larger step could overflow.
inline float exponent_step_of(const AttentionProblem& problem) {
  return static_cast<float>(least(problem.logit_step * std::numbers::log2e, 128.0));
}

// A weight is no more exact than the exponential made it, so ties may go to even.
CUINFER_DEVICE uint32_t pack_probabilities(const float (&weights)[4], float scale) {
  return pack_nearest_i8(weights[0] * scale, weights[1] * scale,
                         pack_nearest_i8(weights[2] * scale, weights[3] * scale, 0));
}

// Only unmasked keys are kept, so the mask costs nothing afterwards. They fill a multiple of
// kGroup chunks, with the spare slots at the start, where they hold zeros.
template <int kWidth, int kGroup>
class AttentionHead {
 public:
  // Between queries or keys. The 16 spare bytes keep ldmatrix free of bank conflicts.
  static constexpr int kPitch = kWidth + 16;
  static constexpr int kPieces = kWidth / 16;
  static constexpr int kMaskBytes = kMostChunks * 4;

  static CUINFER_HOST_DEVICE constexpr int chunks_for(int keys) {
    return greatest(ceil_div(keys, kGroup * kChunkKeys), 1) * kGroup;
  }
  static CUINFER_HOST_DEVICE constexpr int shared_bytes(int length) {
    return kMaskBytes + chunks_for(length) * kChunkKeys * (kPitch + kWidth);
  }

  CUINFER_DEVICE AttentionHead(int8_t* memory, int length)
      : live_bits_(reinterpret_cast<uint32_t*>(memory)),
        keys_(memory + kMaskBytes),
        values_(keys_ + chunks_for(length) * kChunkKeys * kPitch) {}

  CUINFER_DEVICE int chunks() const { return chunks_; }
  CUINFER_DEVICE int spare_slots() const { return spare_slots_; }

  // The whole block calls this, and it ends with a barrier.
  template <int kWarps>
  CUINFER_DEVICE void fill(const int8_t* key, const int8_t* value, const int8_t* mask, int length) {
    const uint32_t live = read_mask<kWarps>(mask, length);
    const int live_keys = reduce<kWarpSize>(count_bits(live), Sum{});
    chunks_ = chunks_for(live_keys);
    spare_slots_ = chunks_ * kChunkKeys - live_keys;

    for (int piece = thread_index(); piece < spare_slots_ * kPieces; piece += kWarps * kWarpSize) {
      copy_piece(piece / kPieces, piece % kPieces, key, value, true);
    }
    const int first_slot = spare_slots_ + sum_of_lower_lanes(count_bits(live));
    for (int word = warp_index(); word * kChunkKeys < length; word += kWarps) {
      const uint32_t bits = shuffle(live, word);
      const int word_slot = shuffle(first_slot, word);
#pragma unroll
      for (int step = 0; step < kPieces; ++step) {
        const int bit = (step * kWarpSize + lane_index()) / kPieces;
        if ((bits >> bit & 1) == 0) continue;
        const int piece = lane_index() % kPieces;
        const int offset = (word * kChunkKeys + bit) * kWidth + piece * 16;
        copy_piece(word_slot + count_bits(bits & ((1U << bit) - 1)), piece, key + offset,
                   value + offset, false);
      }
    }
    commit_copies();
    wait_for_copies<0>();
    sync_block();
    for (int chunk = warp_index(); chunk < chunks_; chunk += kWarps) arrange_values(chunk);
    sync_block();
  }

  using Queries = uint32_t[kWidth / 32][4];  // the first operands of the mmas of a dot product
  using Results = int32_t[kWidth / 8][4];

  // `start` plus the dot products of a chunk, as [word][byte].
  CUINFER_DEVICE void multiply_keys(int32_t (&dots)[4][4], const Queries& queries, int chunk,
                                    int32_t start) const {
    // One load gives 32 bytes of each of 16 keys.
    const int lane = lane_index();
    const int8_t* own =
        keys_ + (chunk * kChunkKeys + lane / 16 * 8 + lane % 8) * kPitch + lane / 8 % 2 * 16;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      int32_t sums[2][4];
#pragma unroll
      for (int step = 0; step < kWidth / 32; ++step) {
        uint32_t keys[4];
        load_matrices(keys, own + half * 16 * kPitch + step * 32);
#pragma unroll
        for (int eight = 0; eight < 2; ++eight) {
          if (step == 0) {
            mma_from(start, sums[eight], queries[0], keys[2 * eight], keys[2 * eight + 1]);
          } else {
            mma(int8_t{}, sums[eight], queries[step], keys[2 * eight], keys[2 * eight + 1]);
          }
        }
      }
#pragma unroll
      for (int e = 0; e < 8; ++e) {
        dots[half * 2 + e / 2 % 2][e / 4 * 2 + e % 2] = sums[e / 4][e % 4];
      }
    }
  }

  // The values of spare slots are zero, so their probabilities may be anything.
  CUINFER_DEVICE void multiply_values(Results& results, const uint32_t (&probabilities)[4],
                                      int chunk) const {
#pragma unroll
    for (int pair = 0; pair < kWidth / 16; ++pair) {
      const auto values = load<uint4>(value_address(chunk, pair));
      mma(int8_t{}, results[2 * pair], probabilities, values.x, values.y);
      mma(int8_t{}, results[2 * pair + 1], probabilities, values.z, values.w);
    }
  }

 private:
  CUINFER_DEVICE int8_t* value_address(int chunk, int pair) const {
    return values_ + chunk * kChunkKeys * kWidth + (pair * kWarpSize + lane_index()) * 16;
  }

  // Gives lane w a bit for each unmasked key from 32w to 32w + 31.
  template <int kWarps>
  CUINFER_DEVICE uint32_t read_mask(const int8_t* mask, int length) const {
    const int keys_here = length - lane_index() * kChunkKeys;
    if (!mask) return keys_here >= 32 ? ~0U : (1U << greatest(keys_here, 0)) - 1;
    bool live[kMostChunks / kWarps];
#pragma unroll
    for (int step = 0; step < kMostChunks / kWarps; ++step) {
      const int index = step * kWarps * kWarpSize + thread_index();
      live[step] = index < length && mask[index] == 0;
    }
#pragma unroll
    for (int step = 0; step < kMostChunks / kWarps; ++step) {
      const uint32_t bits = ballot(live[step]);
      if (lane_index() == 0) live_bits_[step * kWarps + warp_index()] = bits;
    }
    sync_block();
    return live_bits_[lane_index()];
  }

  CUINFER_DEVICE void copy_piece(int slot, int piece, const int8_t* key, const int8_t* value,
                                 bool zeros) const {
    copy_async(keys_ + slot * kPitch + piece * 16, key, zeros);
    copy_async(values_ + slot * kWidth + piece * 16, value, zeros);
  }

  // Transposes a chunk of values in place. Lane (g, t) gets the keys whose probabilities it will
  // hold, 2t and 2t + 1 of each group of 8. Column g of output tile u stands for feature g * kWidth
  // / 8 + u, so each lane ends up with a contiguous quarter of an output row.
  CUINFER_DEVICE void arrange_values(int chunk) const {
    constexpr int kFeatures = kWidth / 8;
    Packet<int8_t, kFeatures> rows[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int slot = chunk * kChunkKeys + i / 2 * 8 + lane_index() % 4 * 2 + i % 2;
      rows[i] =
          Packet<int8_t, kFeatures>::read(values_, slot * kWidth + lane_index() / 4 * kFeatures);
    }
    sync_warp();
#pragma unroll
    for (int word = 0; word < kFeatures / 4; ++word) {
      uint32_t low[4];
      uint32_t high[4];
      transpose_words(
          {rows[0].units[word], rows[1].units[word], rows[2].units[word], rows[3].units[word]},
          low);
      transpose_words(
          {rows[4].units[word], rows[5].units[word], rows[6].units[word], rows[7].units[word]},
          high);
      store(value_address(chunk, 2 * word), uint4{low[0], high[0], low[1], high[1]});
      store(value_address(chunk, 2 * word + 1), uint4{low[2], high[2], low[3], high[3]});
    }
  }

  uint32_t* live_bits_;
  int8_t* keys_;
  int8_t* values_;
  int chunks_ = 0;
  int spare_slots_ = 0;
};

}  // namespace cuinfer
