#include "conformance/model/calibration.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "conformance/core/errors.h"
#include "conformance/core/parallel.h"
#include "conformance/model/steps.h"

namespace cuinfer::harness {
namespace {

using reference::BertActivations;
using reference::BertModel;
using reference::BertSentence;
using FloatRow = Eigen::Array<float, 1, Eigen::Dynamic>;

// Sentence i is in part i % kTextParts. One thread takes a part, so its sums have one order.
constexpr int64_t kTextParts = 4;

Eigen::Map<const FloatRows> as_rows(std::span<const float> values, int64_t columns) {
  return {values.data(), std::ssize(values) / columns, columns};
}

Eigen::Map<const FloatRow> as_row(std::span<const float> values) {
  return {values.data(), std::ssize(values)};
}

struct ProductInput {
  std::span<const float> values;  // [tokens, inputs]: what the encoder rounds
  std::span<const float> r;       // [tokens]: of the norm that the product applies, or that follows
  bool applies_norm = false;
};

ProductInput input_of(const BertActivations& layer, int product) {
  const ProductInput inputs[] = {{layer.input.values, layer.input.inverse_deviations, true},
                                 {layer.context, layer.middle.inverse_deviations},
                                 {layer.middle.values, layer.middle.inverse_deviations, true},
                                 {layer.features, layer.output.inverse_deviations}};
  return inputs[product];
}

// W of ixinfer/ext_encoder.h.
FloatRows weights_of(const BertModel& model, size_t index, int product) {
  const reference::BertLayer& layer = model.layers[index];
  FloatRows weights = as_rows(dense_of(layer, product).weight,
                              product == kDownProduct ? model.features : model.hidden);
  if (product == kProjectionProduct || product == kDownProduct) return weights;
  const reference::BertNorm& norm = product == kUpProduct ? layer.attention_norm
                                    : index == 0          ? model.embedding_norm
                                                          : model.layers[index - 1].output_norm;
  for (auto row : weights.rowwise()) {
    row *= as_row(norm.scale);
    row -= row.mean();
  }
  return weights;
}

// Runs the fp32 model, and returns a Record for each layer and each part of the text.
template <typename Record>
std::vector<std::vector<Record>> record_text(
    const BertModel& model, std::span<const BertSentence> sentences,
    const std::function<void(Record&, size_t layer, const BertActivations&)>& add) {
  constexpr int64_t kTokensAtOnce = 512;
  const int64_t parts = std::min(kTextParts, std::ssize(sentences));
  std::vector records(model.layers.size(), std::vector<Record>(parts));
  parallel_for(parts, [&](int64_t part) {
    for (int64_t next = part; next < std::ssize(sentences);) {
      std::vector<BertSentence> batch;
      for (int64_t tokens = 0; tokens < kTokensAtOnce && next < std::ssize(sentences);
           next += parts) {
        tokens += batch.emplace_back(sentences[next]).size();
      }
      const reference::BertTrace trace =
          reference::run_bert(model, batch, [&](size_t layer, const BertActivations& activations) {
            add(records[layer][part], layer, activations);
          });
      if (!as_row(trace.states.back()).allFinite()) {
        throw UsageError("the model's output is not finite in fp32, so it cannot be calibrated");
      }
    }
  });
  return records;
}

void for_each_product(const BertModel& model, const std::function<void(size_t, int)>& visit) {
  parallel_for(std::ssize(model.layers) * kBertProducts, [&](int64_t index) {
    visit(index / kBertProducts, static_cast<int>(index % kBertProducts));
  });
}

struct LayerRecord {
  std::array<InputStatistics, kBertProducts> inputs;
  InputStatistics qkv;
  reference::BertRanges ranges;
};

// The encoder keeps v / step in half. This leaves new text 16 times the room that was needed.
Eigen::ArrayXd least_context_steps(std::span<const LayerRecord> parts, int64_t hidden) {
  Eigen::ArrayXd least = Eigen::ArrayXd::Zero(hidden);
  for (const LayerRecord& part : parts) {
    for (int64_t k = 0; k < hidden; ++k) {
      least[k] = std::max(least[k], part.qkv.peaks[2 * hidden + k].front().magnitude / 4096.0);
    }
  }
  return least;
}

std::vector<LayerCalibration> find_steps(const BertModel& model,
                                         std::span<const BertSentence> sentences) {
  auto records = record_text<LayerRecord>(
      model, sentences,
      [](LayerRecord& record, size_t /*layer*/, const BertActivations& activations) {
        for (int product = 0; product < kBertProducts; ++product) {
          const ProductInput input = input_of(activations, product);
          record.inputs[product].add(input.values, input.r);
        }
        record.qkv.add(activations.qkv, activations.input.inverse_deviations);
        record.ranges.include(activations.ranges);
      });

  std::vector<LayerCalibration> layers(records.size());
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    for (const LayerRecord& part : records[layer]) layers[layer].ranges.include(part.ranges);
  }
  for_each_product(model, [&](size_t layer, int product) {
    std::vector<InputStatistics> parts;
    for (LayerRecord& part : records[layer]) parts.push_back(std::move(part.inputs[product]));
    const FloatRows weights = weights_of(model, layer, product);
    Eigen::ArrayXd least = Eigen::ArrayXd::Zero(weights.cols());
    if (product == kProjectionProduct) least = least_context_steps(records[layer], model.hidden);
    ChosenSteps chosen = choose_steps(weights, parts, least, product == kDownProduct);
    layers[layer].products[product].steps = std::move(chosen.steps);
    if (product == kDownProduct) layers[layer].feature_zero = chosen.zero;
  });
  return layers;
}

// Over tokens, each times the r that the product applies. Both are in steps, and have no zero
// point.
struct CodeSums {
  Eigen::ArrayXd unrounded;
  Eigen::ArrayXd rounded;

  void add(const ProductInput& input, std::span<const float> steps, int zero) {
    if (rounded.size() == 0) unrounded = rounded = Eigen::ArrayXd::Zero(std::ssize(steps));
    const auto values = as_rows(input.values, std::ssize(steps));
    for (Eigen::Index token = 0; token < values.rows(); ++token) {
      const double r = input.applies_norm ? input.r[token] : 1;
      const Eigen::ArrayXd codes = (values.row(token) / as_row(steps)).transpose().cast<double>();
      unrounded += r * codes;
      rounded += r * codes.rint().max(-128 - zero).min(127 - zero);
    }
  }
};

// Rounding errors that are the same for every token add up from layer to layer. Most of GELU's
// outputs are small and negative, for one, and so are rounded the same way.
void find_bias_shifts(const BertModel& model, std::span<const BertSentence> sentences,
                      Calibration& calibration) {
  using LayerSums = std::array<CodeSums, kBertProducts>;
  const auto records = record_text<LayerSums>(
      model, sentences, [&](LayerSums& sums, size_t index, const BertActivations& activations) {
        const LayerCalibration& layer = calibration.layers[index];
        for (int product = 0; product < kBertProducts; ++product) {
          sums[product].add(input_of(activations, product), layer.products[product].steps,
                            product == kDownProduct ? layer.feature_zero : 0);
        }
      });

  for_each_product(model, [&](size_t layer, int product) {
    CodeSums sums = records[layer].front()[product];
    for (const LayerSums& part : std::span(records[layer]).subspan(1)) {
      sums.unrounded += part[product].unrounded;
      sums.rounded += part[product].rounded;
    }
    ProductCalibration& chosen = calibration.layers[layer].products[product];
    const Eigen::ArrayXd steps = as_row(chosen.steps).transpose().cast<double>();
    const FloatRows weights = weights_of(model, layer, product);
    for (const auto row : weights.rowwise()) {
      const Eigen::ArrayXd u = row.transpose().cast<double>() * steps;
      const double scale = static_cast<float>(u.abs().maxCoeff() / 127);
      const double exact = (u * sums.unrounded).sum();
      const double got = scale > 0 ? scale * ((u / scale).rint() * sums.rounded).sum() : 0;
      chosen.bias_shifts.push_back(
          static_cast<float>((exact - got) / static_cast<double>(calibration.tokens)));
    }
  });
}

}  // namespace

const reference::BertDense& dense_of(const reference::BertLayer& layer, int product) {
  return *std::array{&layer.qkv, &layer.projection, &layer.up, &layer.down}.at(product);
}

Calibration calibrate(const BertModel& model, std::span<const BertSentence> sentences,
                      std::string text_name) {
  Calibration calibration{.model = fingerprint_of(model),
                          .text = std::move(text_name),
                          .layers = find_steps(model, sentences)};
  for (const BertSentence& sentence : sentences) calibration.tokens += sentence.size();
  find_bias_shifts(model, sentences, calibration);
  return calibration;
}

std::string fingerprint_of(const BertModel& model) {
  uint64_t digest = 0;
  const auto add_word = [&](uint64_t word) {
    digest = (std::rotl(digest, 29) ^ word) * 0x9e3779b97f4a7c15;
  };
  const auto add = [&](const auto&... arrays) {
    for (const std::vector<float>* values : {&arrays...}) {
      add_word(values->size());
      for (const float value : *values) add_word(std::bit_cast<uint32_t>(value));
    }
  };
  add_word(model.heads);
  add_word(std::bit_cast<uint64_t>(model.epsilon));
  add_word(model.tanh_gelu ? 1 : 0);
  add(model.token_embeddings, model.position_embeddings, model.segment_embeddings,
      model.embedding_norm.scale, model.embedding_norm.bias);
  for (const reference::BertLayer& layer : model.layers) {
    for (int product = 0; product < kBertProducts; ++product) {
      add(dense_of(layer, product).weight, dense_of(layer, product).bias);
    }
    add(layer.attention_norm.scale, layer.attention_norm.bias, layer.output_norm.scale,
        layer.output_norm.bias);
  }
  return fmt::format("{:016x}", digest);
}

}  // namespace cuinfer::harness
