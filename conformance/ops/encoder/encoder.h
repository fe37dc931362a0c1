// The op fused_encoder on a model and batches that the caller brings.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include <ixinfer/ext_encoder.h>

#include "conformance/core/check.h"

namespace cuinfer::harness::fused {

struct Batch {
  int64_t seq_len = 0;
  std::vector<int32_t> tokens;    // [sequences, seq_len]
  std::vector<int32_t> segments;  // likewise; empty passes NULL
  std::vector<int32_t> lengths;   // [sequences]; empty passes NULL
};

// A layer's tensor among Checked::outputs: [sequences, seq_len, elements], with zeros past each
// length. The last state is the input of layer `layerCount`.
const HostTensor& stage_of(const Tensors& outputs, int64_t layer, cuinferExtEncoderTensor_t tensor);
// The result of the plain call.
const HostTensor& hidden_states_of(const Tensors& outputs);

// What computed the output of this name in Run::outputs: 0 for the embeddings, l + 1 for layer l,
// and `layers` for the hidden states.
int64_t depth_of(std::string_view output, int64_t layers);

class Model;

// Makes the library's encoder and the reference's quantised weights once, for all its batches.
class EncoderChecker {
 public:
  // The model's layers and arrays are in host memory. They and the device must outlive this object.
  EncoderChecker(const cuinferExtEncoderModel_t& model, Device& device);

  // Judges every stage of every sequence, as check_call() does. A model that the library refuses
  // gives a result that is failed or unsupported. Throws MissingSymbol and DeviceLost.
  Checked check(const Batch& batch, const CheckOptions& options) const;

 private:
  std::shared_ptr<Model> model_;
  Device& device_;
};

}  // namespace cuinfer::harness::fused
