#pragma once

#include "core/dispatch.h"

namespace cuinfer {

//   Z = Q(query * key^T; logit_scale)
//   P = Q(softmax over unmasked keys of (logit_step * Z); probability_scale)
//   output = Q(P * value; output_scale)
// Arrays are [batch, heads, length, head_width], and the output may be the query.
struct AttentionProblem {
  int batch;
  int heads;
  int length;
  int head_width;
  const int8_t* query;
  const int8_t* key;
  const int8_t* value;
  const int8_t* mask;  // [batch, length], or null
  int8_t* output;
  float logit_scale;
  float logit_step;
  float probability_scale;
  float output_scale;
};

const Implementations<AttentionProblem>& attention_implementations();

// Two products and a softmax, with the logits in scratch memory. Takes every problem.
void attention_unfused(const AttentionProblem& problem, cudaStream_t stream);

}  // namespace cuinfer
