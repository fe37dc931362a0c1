// Random weights whose tensors have known deviations at any depth, so that steps need no
// calibration. Each norm's scale brings the channels back to one uneven profile.
#include "conformance/ops/encoder/synthetic.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "conformance/core/fill.h"
#include "conformance/core/parallel.h"
#include "conformance/ops/api_values.h"

namespace cuinfer::harness::fused {
namespace {

using Channels = std::vector<double>;

// A few channels of a trained model's states are this much larger than the rest.
constexpr double kOutlier = 5;
constexpr int64_t kOutlierPeriod = 61;
// The root mean squares of attention's result, as a share of its values', and of GELU.
constexpr double kContextRms = 0.7;
constexpr double kGeluRms = 0.6;

struct Arrays {
  Tensors tensors;
  std::vector<cuinferExtEncoderLayer_t> layers;
};

// Weights, and the deviation of each output.
struct Weights {
  const void* array = nullptr;
  Channels spread;
};

struct LayerWeights {
  Weights qkv;
  Weights projection;
  Weights up;
  Weights down;
};

double rms_of(const Channels& values) {
  return std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0) /
                   static_cast<double>(values.size()));
}

class ModelMaker {
 public:
  explicit ModelMaker(const Args& args)
      : args_(args),
        shape_(shape_of_case(args)),
        type_(type_argument(args, "type")),
        range_(args.real("range")),
        mean_(args.real("mean")),
        // Each layer makes all tokens a little more alike. With branches this weak beside the
        // residual, the layers together do the same harm at any depth.
        branch_(0.9 / std::sqrt(shape_.layers + 1)),
        random_(derive_seed(0, fmt::format("{} {} {} {} {}", shape_.layers, shape_.hidden,
                                           shape_.features, shape_.batch, shape_.seq_len))),
        profile_(draw_profile()) {}

  std::shared_ptr<Model> make() {
    const double size = args_.real("embeddings");
    cuinferExtEncoderModel_t model{.type = cuinfer_type(type_),
                                   .hidden = static_cast<int>(shape_.hidden),
                                   .heads = static_cast<int>(shape_.heads),
                                   .features = static_cast<int>(shape_.features),
                                   .vocabulary = int_argument(args_, "vocabulary"),
                                   .positions = positions_of_case(args_),
                                   .segments = int_argument(args_, "segment_types"),
                                   .epsilon = static_cast<float>(args_.real("epsilon"))};
    model.tokenEmbeddings = table(model.vocabulary, 0.8 * size, mean_ * size);
    model.positionEmbeddings = table(model.positions, 0.5 * size, 0);
    model.segmentEmbeddings = table(model.segments, 0.3 * size, 0);
    spread_ = profile_;
    const float* steps = state_steps(size > 0 ? size : 1);
    model.embeddingNorm = norm();

    LayerWeights weights;
    for (int64_t layer = 0; layer < shape_.layers; ++layer) {
      if (layer == 0 || !args_.flag("shared_weights")) weights = draw_layer_weights();
      add_layer(weights, steps);
    }
    model.layerCount = static_cast<int>(shape_.layers);
    model.layers = arrays_->layers.data();
    return std::make_shared<Model>(model, arrays_, args_.is("weights_in", "device"));
  }

 private:
  HostTensor& add_array(Type type, int64_t rows, int64_t columns) {
    return arrays_->tensors.emplace_back(
        TensorSpec{.type = type, .axes = dense({{"row", rows}, {"column", columns}})});
  }

  const void* store(const Channels& values, Type type) {
    HostTensor& array = add_array(type, 1, std::ssize(values));
    array.write(0, values);
    return array.bytes().data();
  }

  // With a root mean square of 1.
  Channels draw_profile() {
    Channels profile(shape_.hidden);
    for (int64_t k = 0; k < shape_.hidden; ++k) {
      profile[k] = random_.uniform(0.6, 1.4) * (k % kOutlierPeriod == 19 ? kOutlier : 1);
    }
    const double rms = rms_of(profile);
    for (double& spread : profile) spread /= rms;
    return profile;
  }

  // Rows differ in size and in mean, so that no two tokens have like moments.
  const void* table(int64_t rows, double deviation, double mean) {
    if (rows == 0) return nullptr;
    HostTensor& array = add_array(type_, rows, shape_.hidden);
    fill_rows(array, random_.bits(), [&](int64_t, Random& random, std::span<double> row) {
      const double size = deviation * random.uniform(0.6, 1.3);
      const double offset = mean * random.uniform(0.5, 1.5);
      for (size_t k = 0; k < row.size(); ++k)
        row[k] = offset + size * profile_[k] * random.normal();
    });
    return array.bytes().data();
  }

  // Turns inputs of root mean square `rms` into outputs of about this deviation. Every eighth row
  // is larger or smaller, and one is all zeros.
  Weights draw_weights(int64_t outputs, int64_t inputs, double rms, double deviation) {
    HostTensor& array = add_array(type_, outputs, inputs);
    fill_normal(array, random_.bits(), 0, deviation / (rms * std::sqrt(inputs)));
    Channels spread(outputs, deviation);
    parallel_chunks(outputs, 512, [&](int64_t begin, int64_t end) {
      Channels row(inputs);
      for (int64_t i = begin + 5; i < end; i += 8) {
        const double gain = i == 13 ? 0 : i % 16 == 5 ? 2 : 0.25;
        array.read(i * inputs, row);
        for (double& weight : row) weight *= gain;
        array.write(i * inputs, row);
        spread[i] *= gain;
      }
    });
    return {array.bytes().data(), std::move(spread)};
  }

  LayerWeights draw_layer_weights() {
    const int64_t hidden = shape_.hidden;
    const double heads = std::sqrt(args_.real("scores"));
    return {.qkv = draw_weights(3 * hidden, hidden, 1, heads),
            .projection = draw_weights(hidden, hidden, kContextRms * heads, branch_),
            .up = draw_weights(shape_.features, hidden, 1, 1),
            .down = draw_weights(hidden, shape_.features, kGeluRms, branch_)};
  }

  const void* bias(const Weights& weights, double mean, double deviation) {
    Channels values(weights.spread.size());
    for (double& value : values) value = mean + deviation * random_.normal();
    return store(values, type_);
  }

  // For values that reach `range` times their spread beyond `offset`, in this many codes.
  const float* steps_for(Channels spread, double offset, double codes) {
    for (double& step : spread) step = (range_ * step + offset) * random_.uniform(0.9, 1.1) / codes;
    return static_cast<const float*>(store(spread, Type::f32));
  }

  const float* state_steps(double unit = 1) {
    return steps_for(spread_, std::abs(mean_), 127 / unit);
  }

  cuinferExtEncoderNorm_t norm() {
    const double rms = rms_of(spread_);
    Channels scale(shape_.hidden);
    Channels shift(shape_.hidden);
    for (int64_t k = 0; k < shape_.hidden; ++k) {
      const double wanted = profile_[k] * random_.uniform(0.7, 1.25);
      scale[k] = (k % 23 == 7 ? -wanted : wanted) * rms / spread_[k];
      shift[k] = branch_ * (0.1 + 0.25 * random_.normal());
      spread_[k] = std::hypot(wanted, branch_ / 4);
    }
    return {store(scale, type_), store(shift, type_)};
  }

  // The product whose result is added to the state. Its bias gives the state its mean.
  cuinferExtEncoderProduct_t add_branch(const Weights& weights, const float* steps) {
    for (int64_t k = 0; k < shape_.hidden; ++k) {
      spread_[k] = std::hypot(spread_[k], weights.spread[k], branch_ / 4);
    }
    return {weights.array, bias(weights, mean_, branch_ / 4), steps};
  }

  // `steps` are those of the layer's input, and become those of its output.
  void add_layer(const LayerWeights& weights, const float*& steps) {
    const double qkv_bias = weights.qkv.spread[0] / 8;
    const Channels values(weights.qkv.spread.end() - shape_.hidden, weights.qkv.spread.end());
    cuinferExtEncoderLayer_t layer{.featureZero = int_argument(args_, "feature_zero")};
    layer.qkv = {weights.qkv.array, bias(weights.qkv, 0, qkv_bias), steps};
    layer.projection =
        add_branch(weights.projection, steps_for(values, 3 * qkv_bias, 127 / kContextRms));
    layer.up = {weights.up.array, bias(weights.up, -0.3, 0.3), state_steps()};
    layer.attentionNorm = norm();
    const double positive_codes = std::max(127.0 - layer.featureZero, 32.0);
    // A finer step would leave no codes for GELU's negative values.
    Channels features = weights.up.spread;
    for (double& spread : features) spread = std::max(spread, 0.4);
    layer.down = add_branch(weights.down, steps_for(features, 0.2, positive_codes));
    steps = state_steps();
    layer.outputNorm = norm();
    arrays_->layers.push_back(layer);
  }

  const Args& args_;
  Shape shape_;
  Type type_;
  double range_;
  double mean_;
  double branch_;
  Random random_;
  Channels profile_;
  Channels spread_;  // of each channel of the state so far, about its token's mean
  std::shared_ptr<Arrays> arrays_ = std::make_shared<Arrays>();
};

}  // namespace

std::shared_ptr<Model> synthetic_model(const Args& args) { return ModelMaker(args).make(); }

}  // namespace cuinfer::harness::fused
