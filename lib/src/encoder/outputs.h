// The ways out: from the rows of real tokens to a caller's padded arrays.
#pragma once

#include "encoder/layout.h"

namespace cuinfer {

// [count][rows.length][elements], for the sequences from `first` on. Padding gets zeros.
struct PaddedArray {
  void* data;
  TokenRows rows;
  int first;
  int count;
  int elements;
};

// Half. The norm's vectors have the state's pitch.
void write_hidden_states(const EncoderState& state, const float* scale, const float* bias,
                         const PaddedArray& to, cudaStream_t stream);

void copy_sums(const EncoderState& state, const PaddedArray& to, cudaStream_t stream);
void copy_moments(const EncoderState& state, const PaddedArray& to, cudaStream_t stream);
// From [rows][pitch], of i8 or f16.
void copy_rows(const void* from, Type type, int pitch, const PaddedArray& to, cudaStream_t stream);

}  // namespace cuinfer
