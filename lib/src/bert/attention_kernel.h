// Int8 attention with a head's logits kept on chip.
//
// Probabilities are rounded after they are normalised, so an online softmax cannot compute them. A
// warp takes 16 queries through three passes over the keys instead: logits and their maximum, the
// sum of the weights, and the product with the values. Between passes the logits stay in shared
// memory as bytes. Instruction issue is the limit, not the tensor cores or memory.
#pragma once

#include "bert/attention_head.h"
#include "device/activate.h"
#include "device/quantize.h"

namespace cuinfer {

constexpr int kTileQueries = 16;

template <int kWidth, int kWarps>
struct AttentionKernel {
  static constexpr int kThreads = kWarps * kWarpSize;
  static constexpr int kBlocksPerMultiprocessor = (kWidth > 64 ? 8 : 16) / kWarps;
  static constexpr int kChunkLogitBytes = kTileQueries * kChunkKeys;
  using Head = AttentionHead<kWidth>;
  using Quarter = typename Head::Quarter;

  // A lane's 16 logits of a chunk, as Z + 127, in the layout of an mma's first operand: word w is
  // of row w % 2, and its byte b is of key slot(w, b).
  using Codes = Packet<int8_t, 16>;
  static CUINFER_DEVICE int slot(int word, int byte) {
    return word / 2 * 16 + byte / 2 * 8 + lane_index() % 4 * 2 + byte % 2;
  }

  AttentionProblem problem;
  int blocks_per_head;
  float exponent_step;  // logit_step * log2(e)

  static constexpr int shared_bytes(int length) {
    return Head::shared_bytes(length) + kWarps * ceil_div(length, kChunkKeys) * kChunkLogitBytes;
  }

  // Z + 127 and a fraction, which packing drops. Packing also clamps at 0, which is Z = -127.
  CUINFER_DEVICE float code_level(int32_t sum) const {
    return add_rounding_down(fminf(static_cast<float>(sum) * problem.logit_scale + 0.5F, 127.0F),
                             127.0F);
  }

  CUINFER_DEVICE uint32_t pack_codes(int32_t a, int32_t b, int32_t c, int32_t d) const {
    return pack_truncated_u8(code_level(a), code_level(b),
                             pack_truncated_u8(code_level(c), code_level(d), 0));
  }

  template <bool kFirst>
  CUINFER_DEVICE Codes logits(const Head& head, int chunk, const Quarter (&queries)[2],
                              int32_t (&largest)[2]) const {
    int32_t sums[4][4] = {};
#pragma unroll
    for (int group = 0; group < 4; ++group) {
      const Quarter keys = head.key_operand(chunk, group);
#pragma unroll
      for (int w = 0; w < kWidth / 16; w += 2) {
        mma(int8_t{}, sums[group],
            {queries[0].words[w], queries[1].words[w], queries[0].words[w + 1],
             queries[1].words[w + 1]},
            keys.words[w], keys.words[w + 1]);
      }
    }
    Codes codes;
#pragma unroll
    for (int word = 0; word < 4; ++word) {
      const int row = word % 2;
      int32_t four[4];
#pragma unroll
      for (int byte = 0; byte < 4; ++byte) {
        four[byte] = sums[word / 2 * 2 + byte / 2][row * 2 + byte % 2];
        if (kFirst && slot(word, byte) < head.spare_slots()) four[byte] = INT32_MIN;
        largest[row] = greatest(largest[row], four[byte]);
      }
      codes.units[word] = pack_codes(four[0], four[1], four[2], four[3]);
    }
    return codes;
  }

  // exp(z - max z) for the four codes of a word. `top` has the row's largest code in every byte, so
  // the subtraction never borrows, and the FMA takes 2^23 off exactly before it rounds.
  CUINFER_DEVICE void weigh(float (&weights)[4], uint32_t codes, uint32_t top) const {
#pragma unroll
    for (int byte = 0; byte < 4; ++byte) {
      weights[byte] = fast_exp2(
          fmaf(offset_byte(top - codes, byte), -exponent_step, kByteFloatBase * exponent_step));
    }
  }

  template <bool kFirst>
  CUINFER_DEVICE void add_weights(float (&sums)[4], const Head& head, const Codes& codes,
                                  const uint32_t (&top)[2]) const {
#pragma unroll
    for (int word = 0; word < 4; ++word) {
      float weights[4];
      weigh(weights, codes.units[word], top[word % 2]);
#pragma unroll
      for (int byte = 0; byte < 4; ++byte) {
        if (!kFirst || slot(word, byte) >= head.spare_slots()) sums[word] += weights[byte];
      }
    }
  }

  // The values of spare slots are zero, so their probabilities may be anything.
  CUINFER_DEVICE void add_values(int32_t (&sums)[kWidth / 8][4], const Head& head, int chunk,
                                 const Codes& codes, const uint32_t (&top)[2],
                                 const float (&scale)[2]) const {
    uint32_t probabilities[4];
#pragma unroll
    for (int word = 0; word < 4; ++word) {
      float p[4];
      weigh(p, codes.units[word], top[word % 2]);
      transform(p, [&](float weight) { return weight * scale[word % 2]; });
      probabilities[word] = pack_nearest_i8(p[0], p[1], pack_nearest_i8(p[2], p[3], 0));
    }
#pragma unroll
    for (int pair = 0; pair < kWidth / 16; ++pair) {
      const uint4 values = head.value_operands(chunk, pair);
      mma(int8_t{}, sums[2 * pair], probabilities, values.x, values.y);
      mma(int8_t{}, sums[2 * pair + 1], probabilities, values.z, values.w);
    }
  }

  CUINFER_DEVICE void attend(int32_t (&results)[kWidth / 8][4], const Head& head,
                             const Quarter (&queries)[2], int8_t* own_codes) const {
    const auto codes_of = [&](int chunk) {
      return Codes::read(own_codes, chunk * kChunkLogitBytes);
    };

    int32_t largest[2] = {INT32_MIN, INT32_MIN};
    logits<true>(head, 0, queries, largest).write(own_codes, 0);
#pragma unroll 2
    for (int chunk = 1; chunk < head.chunks(); ++chunk) {
      logits<false>(head, chunk, queries, largest).write(own_codes, chunk * kChunkLogitBytes);
    }
    uint32_t top[2];
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const int32_t sum = reduce<4>(largest[row], Max{});
      top[row] = pack_codes(sum, sum, sum, sum);
    }

    float sums[4] = {};
    add_weights<true>(sums, head, codes_of(0), top);
#pragma unroll 2
    for (int chunk = 1; chunk < head.chunks(); ++chunk)
      add_weights<false>(sums, head, codes_of(chunk), top);
    float scale[2];
#pragma unroll
    for (int row = 0; row < 2; ++row)
      scale[row] = problem.probability_scale / reduce<4>(sums[row] + sums[row + 2], Sum{});

#pragma unroll 2
    for (int chunk = 0; chunk < head.chunks(); ++chunk)
      add_values(results, head, chunk, codes_of(chunk), top, scale);
  }

  CUINFER_DEVICE void read_queries(Quarter (&queries)[2], int64_t head_start,
                                   int first_query) const {
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      const int query = first_query + row * 8 + lane_index() / 4;
      queries[row] = {};
      if (query < problem.length)
        queries[row] =
            Head::read_quarter(problem.query + head_start + query * kWidth, Head::kSlabBytes);
    }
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
    Quarter next_queries[2];
    read_queries(next_queries, head_start, first_query);

    auto* memory = shared_memory<int8_t>();
    Head head(memory, length);
    const int8_t* mask =
        problem.mask ? problem.mask + int64_t{head_index / problem.heads} * length : nullptr;
    head.template fill<kWarps>(problem.key + head_start, problem.value + head_start, mask, length);
    int8_t* own_codes = memory + Head::shared_bytes(length) +
                        warp_index() * head.chunks() * kChunkLogitBytes + lane_index() * 16;

    for (; first_query < length; first_query += query_step) {
      const Quarter queries[2] = {next_queries[0], next_queries[1]};
      read_queries(next_queries, head_start, first_query + query_step);
      int32_t results[kWidth / 8][4] = {};
      attend(results, head, queries, own_codes);
      write_results(results, head_start, first_query);
    }
  }
};

}  // namespace cuinfer
