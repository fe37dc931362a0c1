#include "conformance/ops/encoder/model.h"

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "conformance/core/call.h"
#include "conformance/core/placement.h"

namespace cuinfer::harness::fused {
namespace {

Type element_type(const cuinferExtEncoderModel_t& model) {
  if (model.type == CUINFER_DATA_HALF) return Type::f16;
  return model.type == CUINFER_DATA_BFLOAT16 ? Type::bf16 : Type::f32;
}

reference::encoder::Model reference_view(const cuinferExtEncoderModel_t& model) {
  const Type type = element_type(model);
  const auto norm = [type](const cuinferExtEncoderNorm_t& given) {
    return reference::encoder::Norm{{given.scale, type}, {given.bias, type}};
  };
  const auto product = [type](const cuinferExtEncoderProduct_t& given) {
    return reference::encoder::Product{
        {given.weights, type}, {given.bias, type}, {given.inputSteps, Type::f32}};
  };
  reference::encoder::Model view{
      .hidden = model.hidden,
      .heads = model.heads,
      .features = model.features,
      .epsilon = model.epsilon,
      .token_embeddings = {model.tokenEmbeddings, type},
      .position_embeddings = {model.positionEmbeddings, type},
      .segment_embeddings = {model.segments > 0 ? model.segmentEmbeddings : nullptr, type},
      .embedding_norm = norm(model.embeddingNorm)};
  for (const cuinferExtEncoderLayer_t& layer : std::span(model.layers, model.layerCount)) {
    view.layers.push_back({product(layer.qkv), product(layer.projection), norm(layer.attentionNorm),
                           product(layer.up), product(layer.down), norm(layer.outputNorm),
                           layer.featureZero});
  }
  return view;
}

// A model whose arrays are in device memory, each one element past an aligned address.
class UploadedModel {
 public:
  UploadedModel(const cuinferExtEncoderModel_t& model, Device& device)
      : device_(device),
        element_bytes_(size_of(element_type(model))),
        model_(model),
        layers_(model.layers, model.layers + model.layerCount) {
    const int64_t hidden = model.hidden;
    upload(model_.tokenEmbeddings, model.vocabulary * hidden);
    upload(model_.positionEmbeddings, model.positions * hidden);
    upload(model_.segmentEmbeddings, model.segments * hidden);
    upload(model_.embeddingNorm);
    for (cuinferExtEncoderLayer_t& layer : layers_) {
      upload(layer.qkv, 3 * hidden, hidden);
      upload(layer.projection, hidden, hidden);
      upload(layer.attentionNorm);
      upload(layer.up, model.features, hidden);
      upload(layer.down, hidden, model.features);
      upload(layer.outputNorm);
    }
    model_.layers = layers_.data();
  }

  const cuinferExtEncoderModel_t& description() const { return model_; }

  void poison() {
    for (const auto& [memory, bytes] : arrays_) device_.set(memory.get(), kPoisons[0], bytes);
  }

 private:
  const void* uploaded(const void* array, int64_t elements, int64_t size) {
    if (elements == 0) return nullptr;
    const int64_t bytes = (elements + 1) * size;
    std::byte* to = arrays_.emplace_back(device_.allocate(bytes), bytes).first.get() + size;
    device_.upload(to, std::span(static_cast<const std::byte*>(array), elements * size));
    return to;
  }
  void upload(const void*& array, int64_t elements) {
    array = uploaded(array, elements, element_bytes_);
  }
  void upload(cuinferExtEncoderNorm_t& norm) {
    upload(norm.scale, model_.hidden);
    upload(norm.bias, model_.hidden);
  }
  void upload(cuinferExtEncoderProduct_t& product, int64_t outputs, int64_t inputs) {
    upload(product.weights, outputs * inputs);
    upload(product.bias, outputs);
    product.inputSteps =
        static_cast<const float*>(uploaded(product.inputSteps, inputs, sizeof(float)));
  }

  Device& device_;
  int64_t element_bytes_;
  cuinferExtEncoderModel_t model_;
  std::vector<cuinferExtEncoderLayer_t> layers_;
  std::vector<std::pair<DeviceMemory, int64_t>> arrays_;
};

}  // namespace

Model::Model(const cuinferExtEncoderModel_t& description, std::shared_ptr<void> owner,
             bool via_device)
    : owner_(std::move(owner)),
      description_(description),
      via_device_(via_device),
      reference_(reference_view(description)) {}

cuinferExtEncoder_t Model::encoder(Device& device) {
  const std::lock_guard lock(mutex_);
  const Library* library = &device.library();
  if (!encoders_.contains(library)) encoders_.emplace(library, create(device));
  return encoders_.at(library).get();
}

// Making and freeing device memory waits for the whole GPU, so neither may meet another thread's
// held stream: both take a turn.
std::shared_ptr<cuinferExtEncoder> Model::create(Device& device) const {
  const auto make = CUINFER_FUNCTION(device.library(), cuinferExtCreateEncoder);
  const auto destroy = CUINFER_FUNCTION(device.library(), cuinferExtDestroyEncoder);
  std::optional<UploadedModel> uploaded;
  if (via_device_) uploaded.emplace(description_, device);
  cuinferExtEncoder_t made = nullptr;
  const Completion completion = call_and_wait(
      device, [&] { return make(uploaded ? &uploaded->description() : &description_, &made); });
  if (completion.status != CUINFER_STATUS_SUCCESS) return nullptr;
  std::shared_ptr<cuinferExtEncoder> encoder(
      made, [destroy, on_gpu = device.is_gpu()](cuinferExtEncoder_t used) {
        const std::unique_lock turn = take_turn(on_gpu);
        destroy(used);
      });
  if (uploaded) uploaded->poison();
  return encoder;
}

cuinferStatus_t Model::refusal(const Library& library) const {
  cuinferExtEncoder_t made = nullptr;
  const cuinferStatus_t status =
      CUINFER_FUNCTION(library, cuinferExtCreateEncoder)(&description_, &made);
  if (status != CUINFER_STATUS_SUCCESS) return status;
  CUINFER_FUNCTION(library, cuinferExtDestroyEncoder)(made);
  return CUINFER_STATUS_INTERNAL_ERROR;  // it refused the same model a moment ago
}

}  // namespace cuinfer::harness::fused
