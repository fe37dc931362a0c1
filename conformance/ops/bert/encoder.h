// An int8 BERT encoder as a chain of API calls, whether its weights are synthetic or a real
// model's.
#pragma once

#include <cstdint>
#include <vector>

#include <cuinfer_reference/bert_model.h>

#include "conformance/core/chain.h"

namespace cuinfer::harness {

// The fp16 [tokens, hidden] buffer that holds the result. After the embeddings and after every
// other layer it holds their output, plus the bias of the next layer's attention projection.
inline constexpr char kEncoderState[] = "residual";

struct EncoderDense {
  float range = 0;    // the weight that is stored as 127
  BufferFill weight;  // int8 [out, in]
  BufferFill bias;    // fp16 [out]
};

struct EncoderNorm {
  BufferFill scale;  // fp16 [hidden], like bias
  BufferFill bias;
};

struct EncoderLayer {
  reference::BertRanges ranges;
  EncoderDense qkv;
  EncoderDense projection;
  EncoderNorm attention_norm;
  EncoderDense up;
  EncoderDense down;
  EncoderNorm output_norm;
};

struct Encoder {
  int64_t hidden = 0;
  int64_t heads = 0;
  int64_t features = 0;
  int64_t vocabulary = 0;
  int64_t pad_id = 0;
  float embedding_range = 0;
  BufferFill token_embeddings;     // int8 [vocabulary, hidden]
  BufferFill position_embeddings;  // fp16 [seq_len, hidden]
  EncoderNorm embedding_norm;
  std::vector<EncoderLayer> layers;  // one or more
};

struct EncoderCall {
  int64_t batch = 0;
  int64_t seq_len = 0;
  BufferFill tokens;   // int32 [batch, seq_len]
  bool masked = true;  // false: attention gets a null mask
  bool fused_attention = true;
  bool packed_qkv = true;
  bool int32_down = false;  // the second feed-forward product is not requantised
};

// The steps' groups are "embeddings", "layer 1", "layer 2" and so on.
Chain encoder_chain(const Encoder& encoder, const EncoderCall& call);

}  // namespace cuinfer::harness
