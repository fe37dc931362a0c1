// A valid model of one layer, whose arrays are its own members.
#pragma once

#include <array>
#include <cmath>

#include <ixinfer_ext.h>

namespace cuinfer::test {

struct TinyEncoder {
  static constexpr int kHidden = 4;
  static constexpr int kPositions = 3;

  cuinferExtEncoderModel_t model;  // first, so that this object's address is the model's
  cuinferExtEncoderLayer_t layer;
  std::array<float, 3 * kHidden * kHidden> values;  // of every array but the steps
  std::array<float, kHidden> steps = {0.03F, 0.02F, 0.04F, 0.03F};

  TinyEncoder() {
    for (size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i * i));
    const cuinferExtEncoderProduct_t product = {values.data(), values.data(), steps.data()};
    const cuinferExtEncoderNorm_t norm = {values.data(), values.data()};
    layer = {product, product, norm, product, product, norm, -100};
    model = {.type = CUINFER_DATA_FLOAT,
             .hidden = kHidden,
             .heads = 2,
             .features = kHidden,
             .vocabulary = 5,
             .positions = kPositions,
             .segments = 2,
             .epsilon = 1e-12F,
             .tokenEmbeddings = values.data(),
             .positionEmbeddings = values.data(),
             .segmentEmbeddings = values.data(),
             .embeddingNorm = norm,
             .layerCount = 1,
             .layers = &layer};
  }
  TinyEncoder(const TinyEncoder&) = delete;
  TinyEncoder& operator=(const TinyEncoder&) = delete;
};

}  // namespace cuinfer::test
