// From a warp's products of 16 queries and a tile of keys to the scores that the softmax takes.
// They are in the layout of the sums of mma(): scores[t] has the keys 8t to 8t + 7 of the tile.
#pragma once

#include "attention/online_softmax.h"
#include "attention/sequence.h"
#include "device/packet.h"

namespace cuinfer {

// A mask that hides the same keys from every query, as padding does.
CUINFER_HOST_DEVICE bool hides_whole_keys(const AttentionMask& mask) {
  return mask.data != nullptr && !mask.is_added() && mask.query_stride == 0;
}

// A bit for each key of a tile that is past the sequence's end, or that such a mask hides.
template <int kKeys>
struct HiddenKeys {
  static constexpr int kWords = ceil_div(kKeys, kWarpSize);

  uint32_t words[kWords];

  // For the whole warp.
  static CUINFER_DEVICE HiddenKeys find(const AttentionMask& mask, const SequenceHead& sequence,
                                        int first_key) {
    const int left = sequence.keys - first_key;
    int32_t masked[kWords] = {};
    if (hides_whole_keys(mask) && left > 0) {
      const int64_t first = sequence.batch * mask.batch_stride + sequence.head * mask.head_stride +
                            first_key * mask.key_stride;
      // No load depends on a lane's own branch, so all are in flight together.
      const auto read = [&](const auto* data) {
#pragma unroll
        for (int word = 0; word < kWords; ++word) {
          masked[word] =
              data[first + least(word * kWarpSize + lane_index(), left - 1) * mask.key_stride];
        }
      };
      if (mask.type == Type::i32) {
        read(static_cast<const int32_t*>(mask.data));
      } else {
        read(static_cast<const uint8_t*>(mask.data));
      }
    }
    HiddenKeys keys;
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      keys.words[word] = ballot((masked[word] != 0) | (word * kWarpSize + lane_index() >= left));
    }
    return keys;
  }

  CUINFER_DEVICE void hide(float (&scores)[kKeys / 8][4]) const {
    uint32_t any = 0;
#pragma unroll
    for (int word = 0; word < kWords; ++word) any |= words[word];
    if (any == 0) return;
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      if (words[word] == 0) continue;
      const uint32_t own = words[word] >> lane_index() % 4 * 2;
#pragma unroll
      for (int tile = 4 * word; tile < least(4 * word + 4, kKeys / 8); ++tile) {
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          if (own >> (tile % 4 * 8 + i % 2) & 1) scores[tile][i] = -INFINITY;
        }
      }
    }
  }
};

// Causality. The first of the 16 queries stands at the tile's key `diagonal`.
template <int kTiles>
CUINFER_DEVICE void hide_later_keys(float (&scores)[kTiles][4], int diagonal) {
  if (diagonal >= 8 * kTiles - 1) [[likely]]
    return;
  const int last = diagonal + lane_index() / 4 - lane_index() % 4 * 2;
#pragma unroll
  for (int tile = 0; tile < kTiles; ++tile) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (8 * tile + i % 2 - i / 2 * 8 > last) scores[tile][i] = -INFINITY;
    }
  }
}

// The first query and key of a warp's tile.
struct ScoreCorner {
  int query;
  int key;
};

// The two rules below leave scores that OnlineSoftmax takes with their factor().

// Nothing is added, so the scale can wait for the softmax, where it costs nothing.
struct PlainScores {
  static CUINFER_HOST_DEVICE bool takes(const FlashProblem& problem) {
    return problem.scale > 1e-30F && problem.scale < 1e30F && problem.alibi.slopes == nullptr &&
           (problem.mask.data == nullptr || hides_whole_keys(problem.mask));
  }

  static CUINFER_DEVICE float factor(const FlashProblem& problem) {
    return problem.scale * kLog2OfE;
  }

  template <int kTiles>
  static CUINFER_DEVICE void apply(float (&)[kTiles][4], const FlashProblem&, const SequenceHead&,
                                   ScoreCorner) {}
};

// Any scale, ALiBi, and the masks that HiddenKeys does not take.
struct BiasedScores {
  static CUINFER_DEVICE float factor(const FlashProblem&) { return kLog2OfE; }

  template <int kTiles>
  static CUINFER_DEVICE void apply(float (&scores)[kTiles][4], const FlashProblem& problem,
                                   const SequenceHead& sequence, ScoreCorner corner) {
    const ScoreCorner own = {corner.query + lane_index() / 4, corner.key + lane_index() % 4 * 2};
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) {
#pragma unroll
      for (int i = 0; i < 4; ++i) scores[tile][i] *= problem.scale;
    }
    if (problem.alibi.slopes != nullptr) {
      const float slope = problem.alibi.slopes[sequence.head];
      const int distance = own.key - sequence.position(own.query);
      if (problem.alibi.square_root) {
        add_alibi<true>(scores, slope, distance);
      } else {
        add_alibi<false>(scores, slope, distance);
      }
    }
    const AttentionMask& mask = problem.mask;
    if (mask.data == nullptr || hides_whole_keys(mask)) return;
    if (size_of(mask.type) == 1) {
      add_mask<uint8_t>(scores, mask, sequence, own);
    } else if (size_of(mask.type) == 2) {
      add_mask<uint16_t>(scores, mask, sequence, own);
    } else {
      add_mask<uint32_t>(scores, mask, sequence, own);
    }
  }

 private:
  template <bool kSquareRoot, int kTiles>
  static CUINFER_DEVICE void add_alibi(float (&scores)[kTiles][4], float slope, int distance) {
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const float term = alibi_term(distance + 8 * tile + i % 2 - i / 2 * 8, kSquareRoot);
        scores[tile][i] = fmaf(slope, term, scores[tile][i]);
      }
    }
  }

  template <class Bits>
  static CUINFER_DEVICE float mask_term(Bits bits, Type type) {
    if constexpr (sizeof(Bits) == 2) {
      return type == Type::f16 ? __half2float(same_bits<__half>(bits))
                               : float_of(uint32_t{bits} << 16);
    } else {
      if (sizeof(Bits) == 4 && type == Type::f32) return float_of(bits);
      return bits != 0 ? -INFINITY : 0;
    }
  }

  // Places outside the sequence read its last query or key. They are hidden or dropped later.
  template <class Bits, int kTiles>
  static CUINFER_DEVICE void add_mask(float (&scores)[kTiles][4], const AttentionMask& mask,
                                      const SequenceHead& sequence, ScoreCorner own) {
    const Bits* rows[2];
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      rows[row] = static_cast<const Bits*>(mask.data) + sequence.batch * mask.batch_stride +
                  sequence.head * mask.head_stride +
                  least(own.query + 8 * row, sequence.queries - 1) * mask.query_stride;
    }
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) {
      // This exit also keeps the compiler from starting more loads at once than registers can hold.
      if (tile % 4 == 0 && own.key + 8 * tile >= sequence.keys) return;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int key = least(own.key + 8 * tile + i % 2, sequence.keys - 1);
        const float term = mask_term(rows[i / 2][key * mask.key_stride], mask.type);
        float& score = scores[tile][i];
        score = term == -INFINITY ? term : score + term;  // the score may have overflowed
      }
    }
  }
};

// Rounds the weights of 16 keys into the left operand of mma().
template <class T>
CUINFER_DEVICE void pack_weights(uint32_t (&operand)[4], const float (&first)[4],
                                 const float (&second)[4]) {
  const Packet<T, 4> halves[] = {rounded<T>(first), rounded<T>(second)};
#pragma unroll
  for (int i = 0; i < 4; ++i) operand[i] = halves[i / 2].units[i % 2];
}

// Two neighbouring results, as T or as int8 codes.
template <class T>
CUINFER_DEVICE void write_pair(float first, float second, void* place) {
  if constexpr (std::is_same_v<T, int8_t>) {
    store(place, static_cast<uint16_t>(pack_nearest_i8(first, second, 0)));
  } else {
    write_floats<T>({first, second}, place, 0);
  }
}

// Multiplies a lane's two rows of sums, each by its own factor.
template <int kTiles>
CUINFER_DEVICE void scale_rows(float (&sums)[kTiles][4], const float (&factors)[2]) {
#pragma unroll
  for (int tile = 0; tile < kTiles; ++tile) {
#pragma unroll
    for (int i = 0; i < 4; ++i) sums[tile][i] *= factors[i / 2];
  }
}

}  // namespace cuinfer
