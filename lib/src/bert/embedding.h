#pragma once

#include "core/dispatch.h"
#include "core/types.h"

namespace cuinfer {

struct EmbeddingProblem {
  int64_t tokens;  // batch times length
  int length;
  int width;
  const int32_t* ids;
  int pad_id;
  const void* token_table;  // int8
  float token_scale;
  const void* position_table;  // fp16
  void* output;                // fp16
  void* mask;
  Type mask_type;
};

const Implementations<EmbeddingProblem>& embedding_implementations();

}  // namespace cuinfer
