// The two ways in which the library runs a model in int8.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>

#include "conformance/core/backend.h"
#include "conformance/model/calibration.h"
#include "conformance/model/text.h"
#include "reports/results.h"

namespace cuinfer::harness {

// In both of its uses below, layer 0 is the embeddings.
class Int8Encoder {
 public:
  // Takes a layer's normalised output, [sentences, seq_len, hidden].
  using TakeStates = std::function<void(size_t layer, std::span<const double> states)>;
  // Takes the judgement of one of the tensors that a layer computes.
  using TakeOutput = std::function<void(size_t layer, const reports::OutputResult&)>;

  virtual ~Int8Encoder() = default;

  // Runs the batch, and judges each stage on the inputs that the library gave it. The result has no
  // id, label or command. Throws MissingSymbol and DeviceLost.
  virtual reports::CaseResult check(const PaddedBatch& batch, const TakeStates& take_states,
                                    const TakeOutput& take_output) const = 0;
};

// All must outlive the encoder.
struct EncoderSetup {
  const BertFolder& folder;
  const Calibration& calibration;
  Device& device;
  const std::string& implementation;  // forced on the calls that have one of this name
};

// cuinferExtEncoderForward.
std::unique_ptr<Int8Encoder> make_fused_encoder(const EncoderSetup& setup);
// The calls of ixinfer.h. Batches use the first `segments` segments. Throws UsageError for a model
// with a value beyond fp16.
std::unique_ptr<Int8Encoder> make_call_sequence(const EncoderSetup& setup, int64_t segments);

}  // namespace cuinfer::harness
