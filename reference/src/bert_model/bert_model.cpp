#include <cuinfer_reference/bert_model.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include <cuinfer_reference/product.h>
#include <Eigen/Core>

namespace cuinfer::reference {
namespace {

using States = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using StatesView = Eigen::Ref<const States>;
using Sentences = std::span<const BertSentence>;

// The two sides of a layer norm.
struct NormedStates {
  States sums;
  Eigen::VectorXf inverse_deviations;
  States normed;
};

std::span<const float> elements_of(const auto& matrix) {
  return {matrix.data(), static_cast<size_t>(matrix.size())};
}

BertSums sums_of(const NormedStates& states) {
  return {elements_of(states.sums), elements_of(states.inverse_deviations)};
}

Eigen::Map<const Eigen::RowVectorXf> row_of(const std::vector<float>& table, Eigen::Index row,
                                            Eigen::Index width) {
  return {table.data() + row * width, width};
}

void widen_range(float& range, const States& values) {
  range = std::max(range, values.cwiseAbs().maxCoeff());
}

Matrix matrix_of(const StatesView& view) {
  return {{view.data(), Type::f32}, 0, view.rows(), view.cols(), view.outerStride(), 1};
}

States multiply_rows(const Matrix& left, const Matrix& right) {
  States product(left.rows, right.rows);
  plain_product(left, right, std::span(product.data(), product.size()));
  return product;
}

States apply_dense(const BertDense& dense, const StatesView& x, float& range_before_bias) {
  const auto out = std::ssize(dense.bias);
  States y =
      multiply_rows(matrix_of(x), row_major({dense.weight.data(), Type::f32}, out, x.cols()));
  widen_range(range_before_bias, y);
  y.rowwise() += row_of(dense.bias, 0, out);
  return y;
}

NormedStates apply_norm(const BertNorm& norm, double epsilon, States sums) {
  States x = sums;
  Eigen::VectorXf inverse_deviations(x.rows());
  for (Eigen::Index token = 0; token < x.rows(); ++token) {
    auto row = x.row(token);
    row.array() -= row.mean();
    const auto deviation = static_cast<float>(std::sqrt(row.squaredNorm() / row.size() + epsilon));
    inverse_deviations[token] = 1 / deviation;
    row /= deviation;
    row = row.cwiseProduct(row_of(norm.scale, 0, x.cols())) + row_of(norm.bias, 0, x.cols());
  }
  return {std::move(sums), std::move(inverse_deviations), std::move(x)};
}

float model_gelu(float x, bool tanh_form) {
  constexpr float kRootTwo = std::numbers::sqrt2_v<float>;
  constexpr float kRootTwoOverPi = kRootTwo * std::numbers::inv_sqrtpi_v<float>;
  const float odd =
      tanh_form ? std::tanh(kRootTwoOverPi * (x + 0.044715F * x * x * x)) : std::erf(x / kRootTwo);
  return 0.5F * x * (1 + odd);
}

States embed_sentences(const BertModel& model, Sentences sentences) {
  Eigen::Index tokens = 0;
  for (const auto& sentence : sentences) tokens += std::ssize(sentence);
  States x(tokens, model.hidden);
  Eigen::Index token = 0;
  for (const auto& sentence : sentences) {
    for (Eigen::Index position = 0; position < std::ssize(sentence); ++position) {
      x.row(token) = row_of(model.token_embeddings, sentence.tokens[position], model.hidden) +
                     row_of(model.position_embeddings, position, model.hidden);
      if (!model.segment_embeddings.empty()) {
        x.row(token) += row_of(model.segment_embeddings, sentence.segment(position), model.hidden);
      }
      ++token;
    }
  }
  return x;
}

States attend_within(const BertModel& model, Sentences sentences, const States& qkv,
                     BertRanges& ranges) {
  const Eigen::Index width = model.hidden / model.heads;
  States context(qkv.rows(), model.hidden);
  Eigen::Index first = 0;
  for (const auto& sentence : sentences) {
    const auto length = std::ssize(sentence);
    for (Eigen::Index column = 0; column < model.hidden; column += width) {
      const auto part = [&](int index) {
        return matrix_of(qkv.block(first, index * model.hidden + column, length, width));
      };
      States weights = multiply_rows(part(0), part(1)) / std::sqrt(static_cast<float>(width));
      widen_range(ranges.logits, weights);
      for (auto row : weights.rowwise()) {
        row = (row.array() - row.maxCoeff()).exp();
        row /= row.sum();
      }
      widen_range(ranges.probabilities, weights);
      context.block(first, column, length, width) =
          multiply_rows(matrix_of(weights), part(2).transposed());
    }
    first += length;
  }
  widen_range(ranges.context, context);
  return context;
}

BertRanges apply_layer(const BertModel& model, size_t index, Sentences sentences,
                       const BertObserver& observe, NormedStates& x) {
  const BertLayer& layer = model.layers[index];
  BertRanges ranges;
  widen_range(ranges.input, x.normed);
  const States qkv = apply_dense(layer.qkv, x.normed, ranges.qkv);
  widen_range(ranges.heads, qkv);
  const States context = attend_within(model, sentences, qkv, ranges);
  const NormedStates middle =
      apply_norm(layer.attention_norm, model.epsilon,
                 x.normed + apply_dense(layer.projection, context, ranges.projection));
  widen_range(ranges.middle, middle.normed);

  States features = apply_dense(layer.up, middle.normed, ranges.up);
  for (float& value : std::span(features.data(), features.size())) {
    value = model_gelu(value, model.tanh_gelu);
  }
  widen_range(ranges.gelu, features);
  NormedStates output = apply_norm(layer.output_norm, model.epsilon,
                                   middle.normed + apply_dense(layer.down, features, ranges.down));
  if (observe) {
    observe(index, {.input = sums_of(x),
                    .qkv = elements_of(qkv),
                    .context = elements_of(context),
                    .middle = sums_of(middle),
                    .features = elements_of(features),
                    .output = sums_of(output),
                    .ranges = ranges});
  }
  x = std::move(output);
  return ranges;
}

}  // namespace

void BertRanges::include(const BertRanges& other) {
  for (const auto range : kBertRanges) this->*range = std::max(this->*range, other.*range);
}

BertTrace run_bert(const BertModel& model, Sentences sentences, const BertObserver& observe) {
  BertTrace trace;
  NormedStates x =
      apply_norm(model.embedding_norm, model.epsilon, embed_sentences(model, sentences));
  trace.states.emplace_back(x.normed.data(), x.normed.data() + x.normed.size());
  for (size_t index = 0; index < model.layers.size(); ++index) {
    trace.ranges.push_back(apply_layer(model, index, sentences, observe, x));
    trace.states.emplace_back(x.normed.data(), x.normed.data() + x.normed.size());
  }
  return trace;
}

std::vector<float> run_head(const BertDense& head, std::span<const float> states) {
  const auto hidden = std::ssize(head.weight) / std::ssize(head.bias);
  float range = 0;
  const States y = apply_dense(
      head, Eigen::Map<const States>(states.data(), std::ssize(states) / hidden, hidden), range);
  return {y.data(), y.data() + y.size()};
}

}  // namespace cuinfer::reference
