// The stages of the fused encoder. See docs/tolerances-encoder.md.
#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <utility>

#include <cuinfer_reference/activation.h>
#include <cuinfer_reference/arithmetic.h>
#include <cuinfer_reference/attention.h>
#include <cuinfer_reference/encoder.h>
#include <cuinfer_reference/product.h>

#include "vectors.h"

namespace cuinfer::reference::encoder {
namespace {

// The most roundings that one term meets on its way into a result.
constexpr double kDivideSteps = 2;      // a reciprocal, and the product with it
constexpr double kReaderSteps = 6;      // the sum to float, s, r, the bias, and a division
constexpr double kNormSteps = 4;        // the mean, r, the scale and the bias
constexpr double kResidualSteps = 8;    // three products, and five additions among six terms
constexpr double kFeatureSteps = 4;     // a division, the gate's own sum, and featureZero
constexpr double kRootSteps = 4 + 0.5;  // rsqrt.approx, and half of the sum with epsilon

constexpr double kNoBound = std::numeric_limits<double>::infinity();

// A sum of terms, whose magnitudes add up to `size`, in any order.
Bounded evaluated(double value, double size, double steps) {
  if (!(size <= std::numeric_limits<float>::max())) return {value, kNoBound};
  return {value, compounded(steps) * size + steps * kUnderflow};
}

Bounded divided(Bounded x, double step, double steps) {
  const Bounded quotient = evaluated(x.value / step, reach(x) / step, steps);
  return {quotient.value, quotient.bound + x.bound / step};
}

// NaN, which no bound may be, arises from operands that have none.
Bounded settled(Bounded x) { return std::isfinite(reach(x)) ? x : Bounded{x.value, kNoBound}; }

class LazyProduct {
 public:
  const Quantised& get(const Product& product, int64_t outputs, int64_t inputs,
                       const Norm* norm = nullptr) {
    std::call_once(once_, [&] { quantised_ = quantise(product, outputs, inputs, norm); });
    return quantised_;
  }

 private:
  std::once_flag once_;
  Quantised quantised_;
};

std::vector<int32_t> integer_sums(const Quantised& product, Array codes, int64_t tokens) {
  const int64_t outputs = std::ssize(product.scales);
  const int64_t inputs = std::ssize(product.weights) / outputs;
  std::vector<int32_t> sums(tokens * outputs);
  integer_product(row_major(codes, tokens, inputs),
                  row_major({product.weights.data(), Type::i8}, outputs, inputs), sums);
  return sums;
}

// r * P + b
Values read_state(const Quantised& product, const State& state) {
  const std::vector<int32_t> sums = integer_sums(product, state.codes, state.tokens);
  const int64_t outputs = std::ssize(product.scales);
  Values values(sums.size());
  for (int64_t token = 0; token < state.tokens; ++token) {
    const double r = state.moments[2 * token + 1];
    for (int64_t i = 0; i < outputs; ++i) {
      const double term = r * product.scales[i] * sums[token * outputs + i];
      values[token * outputs + i] = evaluated(
          term + product.bias[i], std::abs(term) + std::abs(product.bias[i]), kReaderSteps);
    }
  }
  return values;
}

// Calls use(index, column, N, the magnitudes of its three terms) for each element of the state.
template <class Use>
void for_each_normalised(const State& state, const Norm& norm, int64_t hidden, Use use) {
  const std::vector<double> scale = widened(norm.scale, hidden);
  const std::vector<double> bias = widened(norm.bias, hidden);
  std::vector<double> sums(hidden);
  for (int64_t token = 0; token < state.tokens; ++token) {
    state.sums.read(token * hidden, 1, sums);
    const double mean = state.moments[2 * token];
    const double r = state.moments[2 * token + 1];
    for (int64_t k = 0; k < hidden; ++k) {
      use(token * hidden + k, k, (sums[k] - mean) * r * scale[k] + bias[k],
          (std::abs(sums[k]) + std::abs(mean)) * std::abs(r * scale[k]) + std::abs(bias[k]));
    }
  }
}

// P(codes - zero) + b + N
Values add_to_state(const Quantised& product, Array codes, int zero, const State& state,
                    const Norm& norm) {
  const std::vector<int32_t> sums = integer_sums(product, codes, state.tokens);
  Values values(sums.size());
  for_each_normalised(state, norm, std::ssize(product.scales),
                      [&](int64_t index, int64_t i, double residual, double size) {
                        const double s = product.scales[i];
                        const double term = s * sums[index];
                        const double shift = s * zero * product.weight_sums[i];
                        const double bias = product.bias[i];
                        values[index] =
                            evaluated(term - shift + bias + residual,
                                      std::abs(term) + std::abs(shift) + std::abs(bias) + size,
                                      kResidualSteps);
                      });
  return values;
}

Bounded mean_of(std::span<const Bounded> terms) {
  Bounded sum{0, summation_error(terms)};
  for (const Bounded& term : terms) sum = {sum.value + term.value, sum.bound + term.bound};
  return divided(sum, static_cast<double>(terms.size()), kDivideSteps);
}

Bounded inverse_deviation(Bounded mean, Bounded mean_square, float epsilon) {
  const Bounded square = fusable_product(mean, mean);
  const Bounded variance = add(mean_square, {-square.value, square.bound});
  if (!std::isfinite(reach(mean_square) + reach(square))) return {0, kNoBound};
  const auto r_at = [epsilon](double v) { return 1 / std::sqrt(std::max(v, 0.0) + epsilon); };
  const double least = r_at(variance.value + variance.bound) * (1 - compounded(kRootSteps));
  const double most = r_at(variance.value - variance.bound) * (1 + compounded(kRootSteps));
  // The middle of the interval, which is far from symmetric if the variance is near its own error.
  return {(least + most) / 2, (most - least) / 2};
}

}  // namespace

struct Encoder::Products {
  LazyProduct qkv;
  LazyProduct projection;
  LazyProduct up;
  LazyProduct down;
};

Encoder::Encoder(Model model)
    : model_(std::move(model)), products_(std::make_unique<Products[]>(model_.layers.size())) {}

Encoder::~Encoder() = default;

ExpectedState Encoder::state_of(Values sums, Array steps) const {
  const int64_t hidden = model_.hidden;
  const std::vector<double> step = steps ? widened(steps, hidden) : std::vector<double>();
  ExpectedState state{.sums = std::move(sums)};
  state.codes.reserve(steps ? state.sums.size() : 0);
  Values squares(hidden);
  for (size_t first = 0; first < state.sums.size(); first += hidden) {
    const auto z = std::span(state.sums).subspan(first, hidden);
    for (int64_t k = 0; k < hidden; ++k) {
      squares[k] = fusable_product(z[k], z[k]);
      if (steps) state.codes.push_back(settled(divided(z[k], step[k], kDivideSteps)));
    }
    const Bounded mean = mean_of(z);
    state.moments.push_back(settled(mean));
    state.moments.push_back(inverse_deviation(mean, mean_of(squares), model_.epsilon));
  }
  return state;
}

ExpectedState Encoder::embed(std::span<const Token> tokens) const {
  const int64_t hidden = model_.hidden;
  const auto halves = [hidden](Array table, int64_t row) {
    if (!table) return std::vector<double>(hidden);
    std::vector<double> values = widened(table, hidden, row * hidden);
    for (double& value : values) value = round_to(Type::f16, Rounding::nearest_even, value);
    return values;
  };
  Values sums;
  sums.reserve(tokens.size() * hidden);
  for (const Token& token : tokens) {
    const std::vector<double> word = halves(model_.token_embeddings, token.id);
    const std::vector<double> position = halves(model_.position_embeddings, token.position);
    const std::vector<double> segment = halves(model_.segment_embeddings, token.segment);
    for (int64_t k = 0; k < hidden; ++k)
      sums.push_back(add({word[k]}, {position[k]}, {segment[k]}));
  }
  return state_of(std::move(sums), model_.layers[0].qkv.input_steps);
}

Values Encoder::qkv(int64_t layer, const State& in) const {
  const int64_t hidden = model_.hidden;
  const Layer& weights = model_.layers[layer];
  Values values = read_state(
      products_[layer].qkv.get(weights.qkv, 3 * hidden, hidden, &model_.input_norm(layer)), in);
  // kReaderSteps has the roundings of this division.
  const std::vector<double> steps = widened(weights.projection.input_steps, hidden);
  for (int64_t token = 0; token < in.tokens; ++token) {
    const auto v = std::span(values).subspan((3 * token + 2) * hidden, hidden);
    for (int64_t k = 0; k < hidden; ++k) v[k] = {v[k].value / steps[k], v[k].bound / steps[k]};
  }
  return values;
}

Values Encoder::context(Array qkv, int64_t length, Rows queries) const {
  const int64_t hidden = model_.hidden;
  const int64_t width = hidden / model_.heads;
  const auto part = [&](int index) {
    return attention::Heads{
        .data = qkv, .offset = index * hidden, .head_stride = width, .token_stride = 3 * hidden};
  };
  const attention::Attention op{.sequences = 1,
                                .query_heads = model_.heads,
                                .key_heads = model_.heads,
                                .width = width,
                                .queries = length,
                                .keys = length,
                                .q = part(0),
                                .k = part(1),
                                .v = part(2),
                                .scale = 1 / std::sqrt(static_cast<double>(width))};
  Values values(queries.size() * hidden);
  Values of_head(queries.size() * width);
  for (int64_t head = 0; head < model_.heads; ++head) {
    attention::attend(op, {head * length + queries.begin, head * length + queries.end}, of_head);
    for (int64_t query = 0; query < queries.size(); ++query) {
      std::copy_n(&of_head[query * width], width, &values[query * hidden + head * width]);
    }
  }
  return values;
}

ExpectedState Encoder::middle(int64_t layer, Array context, const State& in) const {
  const Layer& weights = model_.layers[layer];
  const Quantised& product =
      products_[layer].projection.get(weights.projection, model_.hidden, model_.hidden);
  return state_of(add_to_state(product, context, 0, in, model_.input_norm(layer)),
                  weights.up.input_steps);
}

Values Encoder::features(int64_t layer, const State& middle) const {
  const Layer& weights = model_.layers[layer];
  const int64_t features = model_.features;
  Values values = read_state(
      products_[layer].up.get(weights.up, features, model_.hidden, &weights.attention_norm),
      middle);
  activate(Activation::gelu, Accuracy::coarse, values);
  const std::vector<double> steps = widened(weights.down.input_steps, features);
  const double zero = weights.feature_zero;
  for (int64_t token = 0; token < middle.tokens; ++token) {
    for (int64_t i = 0; i < features; ++i) {
      Bounded& value = values[token * features + i];
      const Bounded code = divided(value, steps[i], kFeatureSteps);
      value = settled({code.value + zero, code.bound + kRoundoff * std::abs(zero)});
    }
  }
  return values;
}

ExpectedState Encoder::out(int64_t layer, Array features, const State& middle) const {
  const Layer& weights = model_.layers[layer];
  const Quantised& product =
      products_[layer].down.get(weights.down, model_.hidden, model_.features);
  const bool is_last = layer + 1 == std::ssize(model_.layers);
  return state_of(
      add_to_state(product, features, weights.feature_zero, middle, weights.attention_norm),
      is_last ? Array() : model_.layers[layer + 1].qkv.input_steps);
}

Values Encoder::hidden_states(const State& last) const {
  Values values(last.tokens * model_.hidden);
  for_each_normalised(last, model_.layers.back().output_norm, model_.hidden,
                      [&](int64_t index, int64_t, double value, double size) {
                        values[index] = evaluated(value, size, kNormSteps);
                      });
  return values;
}

}  // namespace cuinfer::reference::encoder
