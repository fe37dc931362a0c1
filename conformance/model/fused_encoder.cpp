#include <limits>
#include <utility>

#include "conformance/model/calibrated_model.h"
#include "conformance/model/int8_encoder.h"
#include "conformance/ops/encoder/encoder.h"

namespace cuinfer::harness {
namespace {

std::vector<double> values_of(const HostTensor& tensor) {
  std::vector<double> values(tensor.spec().elements());
  tensor.read(0, values);
  return values;
}

class FusedEncoder final : public Int8Encoder {
 public:
  explicit FusedEncoder(const EncoderSetup& setup)
      : model_(setup.folder.model),
        calibrated_(model_, setup.calibration),
        checker_(calibrated_.description(), setup.device),
        // The suites see to other implementations and the second poison. A real model's tensors are
        // what they are, so none is vacuous.
        options_{.implementation = setup.implementation,
                 .every_implementation = false,
                 .thorough = false,
                 .reference_seconds = std::numeric_limits<double>::infinity(),
                 .common = {.dull = true}} {}

  reports::CaseResult check(const PaddedBatch& batch, const TakeStates& take_states,
                            const TakeOutput& take_output) const override {
    Checked checked =
        checker_.check({batch.seq_len, batch.tokens, batch.segments, batch.lengths}, options_);
    const int64_t layers = std::ssize(model_.layers);
    for (const reports::Run& run : checked.runs) {
      for (const reports::OutputResult& output : run.outputs) {
        take_output(fused::depth_of(output.name, layers), output);
      }
    }
    if (!checked.outputs.empty()) {
      for (int64_t layer = 0; layer < layers; ++layer) {
        take_states(layer, normalised_input(checked.outputs, layer));
      }
      take_states(layers, values_of(fused::hidden_states_of(checked.outputs)));
    }
    return {.op = "fused_encoder",
            .family = "encoder",
            .types = "i8>f16",
            .state = checked.state,
            .message = std::move(checked.message),
            .rows = checked.rows_checked,
            .rows_checked = checked.rows_checked,
            .runs = std::move(checked.runs)};
  }

 private:
  // N of ixinfer/ext_encoder.h, which the encoder never stores.
  std::vector<double> normalised_input(const Tensors& outputs, int64_t layer) const {
    const reference::BertNorm& norm =
        layer == 0 ? model_.embedding_norm : model_.layers[layer - 1].output_norm;
    std::vector<double> states =
        values_of(fused::stage_of(outputs, layer, CUINFER_EXT_ENCODER_INPUT_SUMS));
    const std::vector<double> moments =
        values_of(fused::stage_of(outputs, layer, CUINFER_EXT_ENCODER_INPUT_MOMENTS));
    for (int64_t i = 0; i < std::ssize(states); ++i) {
      const double* moment = &moments[2 * (i / model_.hidden)];
      const int64_t k = i % model_.hidden;
      states[i] = (states[i] - moment[0]) * moment[1] * norm.scale[k] + norm.bias[k];
    }
    return states;
  }

  const reference::BertModel& model_;
  CalibratedModel calibrated_;
  fused::EncoderChecker checker_;
  CheckOptions options_;
};

}  // namespace

std::unique_ptr<Int8Encoder> make_fused_encoder(const EncoderSetup& setup) {
  return std::make_unique<FusedEncoder>(setup);
}

}  // namespace cuinfer::harness
