// The sizes of a case of the fused encoder, and its tensors and rows.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <ixinfer/ext_encoder.h>

#include "conformance/core/op.h"

namespace cuinfer::harness::fused {

// The places in a plan. Each layer's stages follow, in the order of cuinferExtEncoderTensor_t.
enum {
  kTokens,
  kSegments,
  kLengths,
  kWorkspace,
  kHiddenStates,
  kHiddenWithCopies,
  kHiddenAlone,  // of the last sequence, as a batch of its own
  kFirstStage
};

using Stage = cuinferExtEncoderTensor_t;
inline constexpr int kStages = CUINFER_EXT_ENCODER_FEATURES + 1;
// A state is its sums, and at these distances from them its other parts.
inline constexpr int kCodes = CUINFER_EXT_ENCODER_INPUT_CODES - CUINFER_EXT_ENCODER_INPUT_SUMS;
inline constexpr int kMoments = CUINFER_EXT_ENCODER_INPUT_MOMENTS - CUINFER_EXT_ENCODER_INPUT_SUMS;

inline int place_of(int64_t layer, Stage stage) {
  return kFirstStage + static_cast<int>(layer) * kStages + stage;
}

// Such as "layer3_qkv".
std::string stage_name(int64_t layer, Stage stage);

// A row is a token at a depth: 0 for the embeddings, l + 1 for layer l, and layers + 1 for the
// hidden states. Rows go by depth, sequence and position.
struct Shape {
  int64_t layers = 0;
  int64_t hidden = 0;
  int64_t heads = 0;
  int64_t features = 0;
  int64_t batch = 0;
  int64_t seq_len = 0;
  bool has_segments = false;
  bool has_lengths = false;
  // What is copied out and judged: this many sequences, evenly spread and ending with the last, in
  // every layer or in the first and the last. Of the others, only the hidden states' bits are.
  int64_t judged_sequences = 0;
  bool judges_every_layer = true;

  int64_t tokens() const { return batch * seq_len; }
  bool judges_layer(int64_t layer) const {
    return judges_every_layer || layer == 0 || layer == layers - 1;
  }
  // Runs of consecutive sequences, in the order in which the copies hold them.
  std::vector<Rows> judged_runs() const;
  double operations_of_layer(int64_t length) const;

  // With the operations of sequences of these lengths, and no workspace yet.
  Plan plan(const std::vector<int32_t>& lengths) const;
};

}  // namespace cuinfer::harness::fused
