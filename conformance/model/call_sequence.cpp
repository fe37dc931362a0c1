#include <algorithm>
#include <cstring>
#include <utility>

#include "conformance/model/int8_encoder.h"
#include "conformance/model/quantize.h"

namespace cuinfer::harness {
namespace {

class CallSequence final : public Int8Encoder {
 public:
  CallSequence(const EncoderSetup& setup, int64_t segments)
      : setup_(setup), model_(setup.folder.model) {
    std::vector<reference::BertRanges> ranges;
    ranges.reserve(model_.layers.size());
    for (const LayerCalibration& layer : setup.calibration.layers) ranges.push_back(layer.ranges);
    encoder_ = quantize_model(model_, ranges, segments);
    encoder_.pad_id = setup.folder.tokenizer.special().padding;
  }

  reports::CaseResult check(const PaddedBatch& batch, const TakeStates& take_states,
                            const TakeOutput& take_output) const override {
    PlacedChain placed(encoder_chain(encoder_, call_of(batch)), setup_.device, 0,
                       setup_.implementation);
    const std::vector<Step>& steps = placed.chain().steps;
    std::vector<size_t> layer_of_step;
    size_t layer = 0;
    const auto after_step = [&](const Step& step) {
      layer_of_step.push_back(layer);
      if (&step == &steps.back() || (&step + 1)->group != step.group) {
        take_states(layer, output_of(layer, placed.download(kEncoderState)));
        ++layer;
      }
    };
    // A real model's tensors are what they are, so none is vacuous. The suites see to the second
    // poison and the replay, which would triple the time.
    ChainVerdict verdict = placed.check(
        {.second_poison = false, .dull = true, .check_replay = false, .after_step = after_step});
    for (size_t i = 0; i < std::min(layer_of_step.size(), verdict.runs.size()); ++i) {
      for (const reports::OutputResult& output : verdict.runs[i].outputs) {
        take_output(layer_of_step[i], output);
      }
    }
    return {.op = "bert_encoder",
            .family = "bert",
            .types = placed.chain().types,
            .guess = placed.chain().guess,
            .state = verdict.state,
            .message = std::move(verdict.message),
            .rows = verdict.rows,
            .rows_checked = verdict.rows_checked,
            .runs = std::move(verdict.runs)};
  }

 private:
  EncoderCall call_of(const PaddedBatch& batch) const {
    const auto vocabulary =
        static_cast<int32_t>(std::ssize(model_.token_embeddings) / model_.hidden);
    std::vector<int32_t> rows = batch.tokens;
    for (size_t i = 0; i < rows.size(); ++i) rows[i] += batch.segments[i] * vocabulary;
    return {.batch = std::ssize(batch.lengths),
            .seq_len = batch.seq_len,
            .tokens = [rows](uint64_t /*seed*/, std::span<std::byte> bytes) {
              std::memcpy(bytes.data(), rows.data(), bytes.size());
            }};
  }

  // The state already holds the bias of the next layer's projection.
  std::vector<double> output_of(size_t layer, const std::vector<std::byte>& state) const {
    std::vector<double> states(state.size() / size_of(Type::f16));
    reference::Array{state.data(), Type::f16}.read(0, 1, states);
    if (layer == model_.layers.size()) return states;
    const std::vector<float>& bias = model_.layers[layer].projection.bias;
    for (size_t i = 0; i < states.size(); ++i) {
      states[i] -= round_to(Type::f16, Rounding::nearest_even, bias[i % bias.size()]);
    }
    return states;
  }

  EncoderSetup setup_;
  const reference::BertModel& model_;
  Encoder encoder_;
};

}  // namespace

std::unique_ptr<Int8Encoder> make_call_sequence(const EncoderSetup& setup, int64_t segments) {
  return std::make_unique<CallSequence>(setup, segments);
}

}  // namespace cuinfer::harness
