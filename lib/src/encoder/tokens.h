// The way in: from padded token ids to the first state, whose rows are the real tokens.
#pragma once

#include "encoder/encoder.h"

namespace cuinfer {

// Writes TokenRows::offsets.
void find_offsets(const int* lengths, int batch, int length, int* offsets, cudaStream_t stream);

struct TokenEmbedding {
  TokenRows rows;
  const int* tokens;
  const int* segments;  // or null
  EncoderTables tables;
  EncoderState state;
};

void embed_tokens(const TokenEmbedding& embedding, cudaStream_t stream);

}  // namespace cuinfer
