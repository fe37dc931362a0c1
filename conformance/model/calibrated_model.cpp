#include "conformance/model/calibrated_model.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace cuinfer::harness {

CalibratedModel::CalibratedModel(const reference::BertModel& model, Calibration calibration)
    : calibration_(std::move(calibration)), biases_(model.layers.size()) {
  const auto norm_of = [](const reference::BertNorm& norm) {
    return cuinferExtEncoderNorm_t{norm.scale.data(), norm.bias.data()};
  };
  for (size_t index = 0; index < model.layers.size(); ++index) {
    const reference::BertLayer& layer = model.layers[index];
    const auto product_of = [&](BertProduct product) {
      const reference::BertDense& dense = dense_of(layer, product);
      const ProductCalibration& chosen = calibration_.layers[index].products[product];
      std::vector<float>& bias = biases_[index][product] = dense.bias;
      std::ranges::transform(bias, chosen.bias_shifts, bias.begin(), std::plus());
      return cuinferExtEncoderProduct_t{dense.weight.data(), bias.data(), chosen.steps.data()};
    };
    layers_.push_back({.qkv = product_of(kQkvProduct),
                       .projection = product_of(kProjectionProduct),
                       .attentionNorm = norm_of(layer.attention_norm),
                       .up = product_of(kUpProduct),
                       .down = product_of(kDownProduct),
                       .outputNorm = norm_of(layer.output_norm),
                       .featureZero = calibration_.layers[index].feature_zero});
  }
  const auto rows_of = [&](const std::vector<float>& table) {
    return static_cast<int>(std::ssize(table) / model.hidden);
  };
  description_ = {
      .type = CUINFER_DATA_FLOAT,
      .hidden = static_cast<int>(model.hidden),
      .heads = static_cast<int>(model.heads),
      .features = static_cast<int>(model.features),
      .vocabulary = rows_of(model.token_embeddings),
      .positions = rows_of(model.position_embeddings),
      .segments = rows_of(model.segment_embeddings),
      // A model may have 0, which the encoder refuses.
      .epsilon = std::max(static_cast<float>(model.epsilon), std::numeric_limits<float>::min()),
      .tokenEmbeddings = model.token_embeddings.data(),
      .positionEmbeddings = model.position_embeddings.data(),
      .segmentEmbeddings = model.segment_embeddings.data(),
      .embeddingNorm = norm_of(model.embedding_norm),
      .layerCount = static_cast<int>(layers_.size()),
      .layers = layers_.data()};
}

}  // namespace cuinfer::harness
