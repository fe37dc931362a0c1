#include "conformance/ops/encoder/encoder.h"

#include <algorithm>
#include <stdexcept>

#include "conformance/core/placement.h"
#include "conformance/ops/encoder/problem.h"

namespace cuinfer::harness::fused {
namespace {

Shape shape_of_batch(const cuinferExtEncoderModel_t& model, const Batch& batch) {
  const int64_t sequences = batch.seq_len > 0 ? std::ssize(batch.tokens) / batch.seq_len : 0;
  if (sequences * batch.seq_len != std::ssize(batch.tokens) ||
      (!batch.segments.empty() && batch.segments.size() != batch.tokens.size()) ||
      (!batch.lengths.empty() && std::ssize(batch.lengths) != sequences)) {
    throw std::invalid_argument("the arrays of a batch do not match");
  }
  return {.layers = model.layerCount,
          .hidden = model.hidden,
          .heads = model.heads,
          .features = model.features,
          .batch = sequences,
          .seq_len = batch.seq_len,
          .has_segments = !batch.segments.empty(),
          .has_lengths = !batch.lengths.empty(),
          .judged_sequences = sequences};
}

class GivenProblem final : public EncoderProblem {
 public:
  GivenProblem(const std::shared_ptr<Model>& model, const Batch& batch)
      : EncoderProblem(shape_of_batch(model->description(), batch)), model_(model), batch_(batch) {}

  Plan plan() const override { return shape_.plan(batch_.lengths); }

  void fill(Tensors& tensors, uint64_t /*seed*/) const override {
    const auto copy = [&](int place, const std::vector<int32_t>& values) {
      std::ranges::copy(std::as_bytes(std::span(values)), tensors[place].bytes().begin());
    };
    copy(kTokens, batch_.tokens);
    copy(kSegments, batch_.segments);
    copy(kLengths, batch_.lengths);
  }

 private:
  std::shared_ptr<Model> model() const override { return model_; }

  std::shared_ptr<Model> model_;
  const Batch& batch_;
};

}  // namespace

const HostTensor& stage_of(const Tensors& outputs, int64_t layer, Stage tensor) {
  return outputs.at(place_of(layer, tensor));
}

const HostTensor& hidden_states_of(const Tensors& outputs) { return outputs.at(kHiddenStates); }

int64_t depth_of(std::string_view output, int64_t layers) {
  for (int64_t layer = 0; layer < layers; ++layer) {
    for (int stage = 0; stage < kStages; ++stage) {
      if (output != stage_name(layer, static_cast<Stage>(stage))) continue;
      return stage < CUINFER_EXT_ENCODER_QKV ? layer : layer + 1;
    }
  }
  return layers;
}

EncoderChecker::EncoderChecker(const cuinferExtEncoderModel_t& model, Device& device)
    : model_(std::make_shared<Model>(model)), device_(device) {}

Checked EncoderChecker::check(const Batch& batch, const CheckOptions& options) const {
  const GivenProblem problem(model_, batch);
  Plan plan = problem.plan();
  problem.size_workspaces(device_, plan);
  Tensors inputs = make_inputs(plan);
  problem.fill(inputs, options.seed);
  return check_call(device_, problem, plan, inputs, options);
}

}  // namespace cuinfer::harness::fused
