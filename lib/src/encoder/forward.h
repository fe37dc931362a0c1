// One run of an encoder. ixinfer/ext_encoder.h has the formula.
#pragma once

#include <span>

#include "core/dispatch.h"
#include "encoder/encoder.h"

namespace cuinfer {

constexpr int64_t kMostEncoderTokens = 1 << 29;

struct EncoderCall {
  const Encoder* encoder;
  int batch;
  int length;
  const int* tokens;
  const int* segments;
  const int* lengths;
  void* hidden_states;
  void* workspace;
  std::span<const cuinferExtEncoderCopy_t> copies;
};

size_t encoder_workspace_bytes(const Encoder& encoder, int batch, int length);

const Implementations<EncoderCall>& encoder_implementations();

}  // namespace cuinfer
