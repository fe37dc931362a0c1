#include "conformance/model/quantize.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>

#include <fmt/format.h>

#include "conformance/core/errors.h"
#include "conformance/core/parallel.h"

namespace cuinfer::harness {
namespace {

// Scales divide by ranges. A tensor of zeros, as in a pruned layer, is exact under any range.
float usable_range(float range) { return range > 1e-10F ? range : 1; }

float largest_magnitude(const std::vector<float>& values) {
  float largest = 0;
  for (const float value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

// The fill gives as many of the leading bytes as it is asked for.
BufferFill stored_as(Type type, const std::vector<float>& values, double scale) {
  const auto stored = std::make_shared<std::vector<std::byte>>(values.size() * size_of(type));
  parallel_chunks(std::ssize(values), 16384, [&](int64_t begin, int64_t end) {
    std::vector<double> scaled(values.begin() + begin, values.begin() + end);
    for (double& value : scaled) value *= scale;
    reference::write(stored->data(), type, begin, 1, scaled);
  });
  return [stored](uint64_t /*seed*/, std::span<std::byte> bytes) {
    std::memcpy(bytes.data(), stored->data(), std::min(bytes.size(), stored->size()));
  };
}

BufferFill stored_as_halves(const std::vector<float>& values) {
  constexpr float kLargestHalf = 65504;
  if (const float largest = largest_magnitude(values); largest > kLargestHalf) {
    throw UsageError(fmt::format(
        "the model has a bias, scale or position embedding of {}, which fp16 cannot hold",
        largest));
  }
  return stored_as(Type::f16, values, 1);
}

EncoderDense quantize_dense(const reference::BertDense& dense) {
  const float range = usable_range(largest_magnitude(dense.weight));
  return {range, stored_as(Type::i8, dense.weight, 127.0 / range), stored_as_halves(dense.bias)};
}

EncoderNorm quantize_norm(const reference::BertNorm& norm) {
  return {stored_as_halves(norm.scale), stored_as_halves(norm.bias)};
}

// [segments, vocabulary, hidden]
std::vector<float> embeddings_in_segments(const reference::BertModel& model, int64_t segments) {
  std::vector<float> sums;
  sums.reserve(segments * model.token_embeddings.size());
  for (int64_t segment = 0; segment < segments; ++segment) {
    for (size_t i = 0; i < model.token_embeddings.size(); ++i) {
      sums.push_back(model.token_embeddings[i] +
                     model.segment_embeddings.at(segment * model.hidden + i % model.hidden));
    }
  }
  return sums;
}

}  // namespace

Encoder quantize_model(const reference::BertModel& model,
                       std::span<const reference::BertRanges> ranges, int64_t segments) {
  const std::vector<float> embeddings = embeddings_in_segments(model, segments);
  const float embedding_range = usable_range(largest_magnitude(embeddings));
  Encoder encoder{.hidden = model.hidden,
                  .heads = model.heads,
                  .features = model.features,
                  .vocabulary = std::ssize(embeddings) / model.hidden,
                  .embedding_range = embedding_range,
                  .token_embeddings = stored_as(Type::i8, embeddings, 127.0 / embedding_range),
                  .position_embeddings = stored_as_halves(model.position_embeddings),
                  .embedding_norm = quantize_norm(model.embedding_norm)};
  for (size_t i = 0; i < model.layers.size(); ++i) {
    const reference::BertLayer& layer = model.layers[i];
    reference::BertRanges usable = ranges[i];
    for (const auto range : reference::kBertRanges) usable.*range = usable_range(usable.*range);
    encoder.layers.push_back({.ranges = usable,
                              .qkv = quantize_dense(layer.qkv),
                              .projection = quantize_dense(layer.projection),
                              .attention_norm = quantize_norm(layer.attention_norm),
                              .up = quantize_dense(layer.up),
                              .down = quantize_dense(layer.down),
                              .output_norm = quantize_norm(layer.output_norm)});
  }
  return encoder;
}

}  // namespace cuinfer::harness
