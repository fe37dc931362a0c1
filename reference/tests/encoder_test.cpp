#include <cuinfer_reference/encoder.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include <cuinfer_reference/bert_model.h>
#include <gtest/gtest.h>

#include "samples.h"

namespace cuinfer::reference::encoder {
namespace {

using samples::Stored;

Array floats(const std::vector<float>& values) { return {values.data(), Type::f32}; }

TEST(EncoderWeights, HaveAScaleForEachOutput) {
  // With the steps, the rows are (127, -2.5, 3.5), (-63.5, 0.75, 0) and zeros.
  const std::vector<float> weights = {127, -5, 1.75, -63.5, 1.5, 0, 0, 0, 0};
  const std::vector<float> bias = {1, 2, 3};
  const std::vector<float> steps = {1, 0.5, 2};
  const Quantised made = quantise({floats(weights), floats(bias), floats(steps)}, 3, 3);
  EXPECT_EQ(made.weights, (std::vector<int8_t>{127, -2, 4, -127, 2, 0, 0, 0, 0}));
  EXPECT_EQ(made.scales, (std::vector<float>{1, 0.5, 0}));
  EXPECT_EQ(made.bias, (std::vector<double>{1, 2, 3}));
  EXPECT_EQ(made.weight_sums, (std::vector<int32_t>{129, -125, 0}));
}

TEST(EncoderWeights, TakeInANormAndSumToZero) {
  // With the scale the row is (137, -90, -17), and less its mean (127, -100, -27).
  const std::vector<float> weights = {137, -45, 17};
  const std::vector<float> scale = {1, 2, -1};
  const std::vector<float> shift = {0, 1, 2};
  const std::vector<float> bias = {100};
  const std::vector<float> steps = {0.25, 0.25, 0.25};
  const Norm norm{floats(scale), floats(shift)};
  const Quantised made = quantise({floats(weights), floats(bias), floats(steps)}, 1, 3, &norm);
  EXPECT_EQ(made.weights, (std::vector<int8_t>{127, -100, -27}));
  EXPECT_EQ(made.scales[0], 0.25);
  EXPECT_EQ(made.bias[0], 100 - 45 + 34);
}

// A random fp32 model, and its staged formula with each result stored as it rounds.
class StagedEncoder : public testing::Test {
 protected:
  static constexpr int64_t kHidden = 96;
  static constexpr int64_t kFeatures = 160;
  static constexpr int64_t kLength = 24;
  static constexpr int kZero = -100;

  StagedEncoder() {
    bert_ = {
        .hidden = kHidden, .heads = 3, .features = kFeatures, .epsilon = 1e-5, .tanh_gelu = true};
    bert_.token_embeddings = draw(kLength * kHidden, 0.6, 0.8);
    bert_.position_embeddings = draw(kLength * kHidden, 0, 0.6);
    bert_.embedding_norm = draw_norm();
    for (int layer = 0; layer < 2; ++layer) {
      bert_.layers.push_back(
          {draw_dense(3 * kHidden, kHidden, 0), draw_dense(kHidden, kHidden, 0.6), draw_norm(),
           draw_dense(kFeatures, kHidden, 0), draw_dense(kHidden, kFeatures, 0.6), draw_norm()});
    }
    for (int32_t position = 0; position < kLength; ++position) {
      tokens_.push_back({position * 7 % static_cast<int32_t>(kLength), position});
    }
    model_ = {.hidden = kHidden,
              .heads = bert_.heads,
              .features = kFeatures,
              .epsilon = static_cast<float>(bert_.epsilon),
              .token_embeddings = floats(bert_.token_embeddings),
              .position_embeddings = floats(bert_.position_embeddings),
              .embedding_norm = view(bert_.embedding_norm)};
    for (const BertLayer& layer : bert_.layers) {
      model_.layers.push_back({view(layer.qkv, 0.042), view(layer.projection, 0.024),
                               view(layer.attention_norm), view(layer.up, 0.042),
                               view(layer.down, 0.02), view(layer.output_norm), kZero});
    }
  }

  Array store(Type type, const Values& values) {
    return stored_.emplace_back(type, samples::stored_as(type, Rounding::nearest_even, values))
        .array();
  }

  State store(const ExpectedState& state) {
    return {kLength, store(Type::f16, state.sums), store(Type::i8, state.codes),
            store(Type::f32, state.moments)};
  }

  Array context_of(const Encoder& encoder, int64_t layer, const State& in) {
    const Array qkv = store(Type::f16, encoder.qkv(layer, in));
    return store(Type::i8, encoder.context(qkv, kLength, {0, kLength}));
  }

  // The root mean square of the hidden states' error, as a share of theirs.
  double drift_of(const Model& model) {
    const Encoder encoder(model);
    State state = store(encoder.embed(tokens_));
    for (int64_t layer = 0; layer < std::ssize(model.layers); ++layer) {
      const State middle = store(encoder.middle(layer, context_of(encoder, layer, state), state));
      state = store(encoder.out(layer, store(Type::i8, encoder.features(layer, middle)), middle));
    }
    const Values got = encoder.hidden_states(state);
    BertSentence sentence;
    for (const Token& token : tokens_) sentence.tokens.push_back(token.id);
    const std::vector<float> wanted = run_bert(bert_, {&sentence, 1}).states.back();
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < wanted.size(); ++i) {
      error += std::pow(got[i].value - wanted[i], 2);
      size += std::pow(wanted[i], 2);
    }
    return std::sqrt(error / size);
  }

  BertModel bert_;
  Model model_;
  std::vector<Token> tokens_;

 private:
  std::vector<float> draw(int64_t count, double mean, double deviation) {
    const std::vector<double> values = samples::normal(count, mean, deviation, ++seed_);
    return {values.begin(), values.end()};
  }
  BertNorm draw_norm() { return {draw(kHidden, 0.9, 0.25), draw(kHidden, 0, 0.3)}; }
  BertDense draw_dense(int64_t outputs, int64_t inputs, double mean) {
    return {draw(outputs * inputs, 0, 0.8 / std::sqrt(inputs)), draw(outputs, mean, 0.2)};
  }

  static Norm view(const BertNorm& norm) { return {floats(norm.scale), floats(norm.bias)}; }
  Product view(const BertDense& dense, double step) {
    const auto inputs = static_cast<int64_t>(dense.weight.size() / dense.bias.size());
    return {
        floats(dense.weight), floats(dense.bias),
        stored_.emplace_back(Type::f32, samples::normal(inputs, step, step / 10, ++seed_)).array()};
  }

  unsigned seed_ = 0;
  std::deque<Stored> stored_;
};

// A code is off by 0.29 of a step, which is about 1% of its tensor's deviation, and a weight by as
// much again. Eight products of such operands each add a branch that is below the residual.
TEST_F(StagedEncoder, FollowsTheFp32Model) { EXPECT_LT(drift_of(model_), 0.025); }

// So the test above would see a norm that was folded wrongly.
TEST_F(StagedEncoder, StraysWithoutANormsBiasInOneProduct) {
  const BertLayer& layer = bert_.layers[1];
  std::vector<float> bias = layer.up.bias;
  for (size_t i = 0; i < layer.up.weight.size(); ++i) {
    bias[i / kHidden] -= layer.up.weight[i] * layer.attention_norm.bias[i % kHidden];
  }
  model_.layers[1].up.bias = floats(bias);
  EXPECT_GT(drift_of(model_), 0.05);
}

TEST_F(StagedEncoder, ContextDoesNotDependOnHowItsQueriesAreSliced) {
  const Encoder encoder(model_);
  const Array qkv = store(Type::f16, encoder.qkv(0, store(encoder.embed(tokens_))));
  const Values whole = encoder.context(qkv, kLength, {0, kLength});
  const Values part = encoder.context(qkv, kLength, {5, 8});
  ASSERT_EQ(std::ssize(part), 3 * kHidden);
  for (size_t i = 0; i < part.size(); ++i) {
    EXPECT_NEAR(part[i].value, whole[5 * kHidden + i].value, 1e-9);
  }
}

// The projection as a kernel has it: constants made in double, and then fused steps in fp32.
TEST_F(StagedEncoder, AStateInFp32IsWithinItsBoundsInAnyOrder) {
  const Encoder encoder(model_);
  const State in = store(encoder.embed(tokens_));
  const Array context = context_of(encoder, 0, in);
  const ExpectedState expected = encoder.middle(0, context, in);
  const Quantised product = quantise(model_.layers[0].projection, kHidden, kHidden);
  const BertNorm& norm = bert_.embedding_norm;
  int rounded_moments_refused = 0;
  for (int64_t token = 0; token < kLength; ++token) {
    const auto mean = static_cast<float>(in.moments[2 * token]);
    const auto r = static_cast<float>(in.moments[2 * token + 1]);
    std::vector<float> z(kHidden), squares(kHidden), halves(kHidden);
    for (int64_t i = 0; i < kHidden; ++i) {
      const int64_t at = token * kHidden + i;
      double sum = 0;
      for (int64_t k = 0; k < kHidden; ++k) {
        sum += product.weights[i * kHidden + k] * context[token * kHidden + k];
      }
      const float centred = std::fma(static_cast<float>(in.sums[at]), r, -mean * r);
      const float residual =
          std::fma(centred, norm.scale[i], static_cast<float>(product.bias[i] + norm.bias[i]));
      z[i] = std::fma(static_cast<float>(sum), product.scales[i], residual);
      squares[i] = z[i] * z[i];
      halves[i] = static_cast<float>(round_to(Type::f16, Rounding::nearest_even, z[i]));
      const float code = z[i] * (1 / static_cast<float>(model_.layers[0].up.input_steps[i]));
      EXPECT_TRUE(samples::encloses(expected.sums[at], z[i]));
      EXPECT_TRUE(samples::encloses(expected.codes[at], code));
      EXPECT_LT(expected.codes[at].bound, 1e-3);
    }
    for (const samples::Order order : samples::kOrders) {
      const float new_mean = samples::fp32_sum(z, order) * (1.0F / kHidden);
      const float variance =
          samples::fp32_sum(squares, order) * (1.0F / kHidden) - new_mean * new_mean;
      EXPECT_TRUE(samples::encloses(expected.moments[2 * token], new_mean));
      EXPECT_TRUE(samples::encloses(expected.moments[2 * token + 1],
                                    1 / std::sqrt(variance + model_.epsilon)));
    }
    const float of_halves = samples::fp32_sum(halves, samples::Order::pairwise) / kHidden;
    rounded_moments_refused += samples::encloses(expected.moments[2 * token], of_halves) ? 0 : 1;
  }
  EXPECT_GT(rounded_moments_refused, kLength / 2);
}

TEST_F(StagedEncoder, AStateOfZerosHasTheRootOfEpsilon) {
  const std::vector<float> zeros(kLength * kHidden);
  model_.token_embeddings = model_.position_embeddings = floats(zeros);
  const Bounded r = Encoder(model_).embed(tokens_).moments[1];
  EXPECT_NEAR(r.value, 1 / std::sqrt(1e-5), 1e-3);
  EXPECT_LT(r.bound, 1e-6 * r.value);
}

TEST_F(StagedEncoder, WhatFollowsFromANanHasNoBoundAndOtherTokensKeepTheirs) {
  const Encoder encoder(model_);
  ExpectedState first = encoder.embed(tokens_);
  first.moments[1].value = NAN;
  const State in = store(first);
  const ExpectedState middle = encoder.middle(0, in.codes, in);
  for (const Values& values : {encoder.qkv(0, in), encoder.features(0, in), middle.sums,
                               middle.codes, middle.moments, encoder.hidden_states(in)}) {
    const int64_t width = std::ssize(values) / kLength;
    for (int64_t i = 0; i < 2 * width; ++i) {
      EXPECT_EQ(values[i].bound == INFINITY, i < width);
      EXPECT_FALSE(std::isnan(values[i].bound));
    }
  }
}

}  // namespace
}  // namespace cuinfer::reference::encoder
