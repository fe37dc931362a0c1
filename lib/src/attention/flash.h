// Attention of many queries a sequence. ixinfer/attention.h has the formula.
#pragma once

#include "attention/heads.h"
#include "core/dispatch.h"

namespace cuinfer {

// An integer type hides keys, and a floating one is added. An axis that is broadcast has stride 0.
struct AttentionMask {
  const void* data = nullptr;
  Type type = Type::i8;
  int64_t batch_stride = 0;
  int64_t head_stride = 0;
  int64_t query_stride = 0;
  int64_t key_stride = 0;

  CUINFER_HOST_DEVICE bool is_added() const {
    return type == Type::f16 || type == Type::bf16 || type == Type::f32;
  }
};

// All sizes are positive. The output may be the query, with the same strides.
struct FlashProblem {
  Type type;  // f16, bf16, f32 or i8
  int batch;
  int query_heads;
  int key_heads;
  int width;
  int queries;  // of a sequence; an upper bound if the batch is packed
  int keys;
  InputRows query;
  InputRows key;  // a window starts at row 0
  InputRows value;
  OutputRows output;
  // [batch + 1] first rows, or both null. A packed batch has batch strides of 0 and no mask.
  const int* query_offsets = nullptr;
  const int* key_offsets = nullptr;
  float scale;  // for i8, of the integer sum
  bool causal = false;
  Alibi alibi;
  AttentionMask mask;
  // i8 alone, which is dense and has neither causality nor ALiBi:
  //   output = Q(Q(softmax; probability_scale) * value; output_scale)
  float probability_scale = 0;
  float output_scale = 0;
  // For f16 with a positive scale and no bias alone: the output is int8, rounded to nearest-even
  // and saturated.
  bool gives_codes = false;
  bool backwards = false;  // a wish that the last sequences be taken first

  CUINFER_HOST_DEVICE Type output_type() const { return gives_codes ? Type::i8 : type; }
  CUINFER_HOST_DEVICE bool is_packed() const { return query_offsets != nullptr; }

  // Whether every row of the four arrays is made of aligned pieces of 16 bytes.
  bool is_in_pieces() const {
    return width * size_of(output_type()) % 16 == 0 && query.is_aligned(type) &&
           key.is_aligned(type) && value.is_aligned(type) && output.is_aligned(output_type());
  }
};

const Implementations<FlashProblem>& flash_implementations();

// The rows of that list.
Implementation<FlashProblem> flash_decode();
Implementation<FlashProblem> flash_portable();
Implementation<FlashProblem> flash_sm90();
Implementation<FlashProblem> flash_int8_in_registers();
Implementation<FlashProblem> flash_int8_streamed();
Implementation<FlashProblem> flash_int8_long_sums();

}  // namespace cuinfer
