// One head's keys and values in shared memory, laid out as mma operands.
#pragma once

#include "bert/attention.h"
#include "device/packet.h"
#include "device/reduce.h"

namespace cuinfer {

constexpr int kChunkKeys = 32;  // the depth of an int8 mma
constexpr int kMostChunks = 32;

// Only unmasked keys are kept, so the mask costs nothing afterwards. They fill whole chunks, with
// the spare slots at the start of the first chunk, where they hold zeros.
template <int kWidth>
class AttentionHead {
 public:
  // A key is cut into slabs that a quad of lanes reads in one access each.
  static constexpr int kSlabBytes = least(kWidth, 64);
  static constexpr int kSlabs = kWidth / kSlabBytes;
  static constexpr int kChunkBytes = kChunkKeys * kWidth;
  static constexpr int kMaskBytes = kMostChunks * 4;

  static CUINFER_HOST_DEVICE constexpr int shared_bytes(int length) {
    return kMaskBytes + 2 * ceil_div(length, kChunkKeys) * kChunkBytes;
  }

  CUINFER_DEVICE AttentionHead(int8_t* memory, int length)
      : live_bits_(reinterpret_cast<uint32_t*>(memory)),
        keys_(memory + kMaskBytes),
        values_(keys_ + ceil_div(length, kChunkKeys) * kChunkBytes) {}

  CUINFER_DEVICE int chunks() const { return chunks_; }
  CUINFER_DEVICE int spare_slots() const { return spare_slots_; }

  // The whole block calls this, and it ends with a barrier.
  template <int kWarps>
  CUINFER_DEVICE void fill(const int8_t* key, const int8_t* value, const int8_t* mask, int length) {
    const uint32_t live = read_mask<kWarps>(mask, length);
    const int live_keys = reduce<kWarpSize>(count_bits(live), Sum{});
    chunks_ = greatest(ceil_div(live_keys, kChunkKeys), 1);
    spare_slots_ = chunks_ * kChunkKeys - live_keys;

    for (int piece = thread_index(); piece < spare_slots_ * kPieces; piece += kWarps * kWarpSize) {
      copy_piece(piece / kPieces, piece % kPieces, key, value, 0);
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
                   value + offset, 16);
      }
    }
    commit_copies();
    wait_for_copies<0>();
    sync_block();
    for (int chunk = warp_index(); chunk < chunks_; chunk += kWarps) arrange_values(chunk);
    sync_block();
  }

  // A lane's quarter of a query or key. The order of a dot product's terms is free, so each lane
  // takes neighbouring bytes and not those that the mma layout suggests.
  struct Quarter {
    uint32_t words[kWidth / 16];
  };

  static CUINFER_DEVICE Quarter read_quarter(const int8_t* row, int slab_stride) {
    constexpr int kBytes = kSlabBytes / 4;
    Quarter quarter;
#pragma unroll
    for (int slab = 0; slab < kSlabs; ++slab) {
      const auto packet =
          Packet<int8_t, kBytes>::read(row, slab * slab_stride + lane_index() % 4 * kBytes);
#pragma unroll
      for (int i = 0; i < kBytes / 4; ++i) quarter.words[slab * kBytes / 4 + i] = packet.units[i];
    }
    return quarter;
  }

  // This lane's operand for keys 8 * group to 8 * group + 7 of a chunk.
  CUINFER_DEVICE Quarter key_operand(int chunk, int group) const {
    return read_quarter(keys_ + chunk * kChunkBytes + (group * 8 + lane_index() / 4) * kSlabBytes,
                        kChunkKeys * kSlabBytes);
  }

  // This lane's operands (b0, b1) for output tiles 2 * pair and 2 * pair + 1.
  CUINFER_DEVICE uint4 value_operands(int chunk, int pair) const {
    return load<uint4>(value_address(chunk, pair));
  }

 private:
  static constexpr int kPieces = kWidth / 16;

  CUINFER_DEVICE int8_t* value_address(int chunk, int pair) const {
    return values_ + chunk * kChunkBytes + (pair * kWarpSize + lane_index()) * 16;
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
                                 int bytes) const {
    const int slab = piece * 16 / kSlabBytes;
    const int slab_row = (slot / kChunkKeys * kSlabs + slab) * kChunkKeys + slot % kChunkKeys;
    copy_async(keys_ + slab_row * kSlabBytes + piece * 16 % kSlabBytes, key, bytes);
    copy_async(values_ + slot * kWidth + piece * 16, value, bytes);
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
