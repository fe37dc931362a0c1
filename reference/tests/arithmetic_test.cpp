#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include <cuinfer_reference/activation.h>
#include <cuinfer_reference/arithmetic.h>

#include "samples.h"

namespace cuinfer::reference::samples {
namespace {

double code_of(Bounded x) { return round_to(Type::i8, Rounding::half_up_127, x.value); }

TEST(Quantiser, SendsTiesUpAndStopsAt127) {
  const std::pair<double, double> examples[] = {{0.5, 1},        {-0.5, 0},         {-1.5, -1},
                                                {2.5, 3},        {-128, -127},      {300, 127},
                                                {INFINITY, 127}, {-INFINITY, -127}, {NAN, 0}};
  for (const auto& [x, code] : examples) {
    EXPECT_EQ(code_of(quantise({x}, 1)), code) << x;
    EXPECT_EQ(quantise({x}, 1).bound, 0) << x;
  }
}

TEST(Quantiser, RoundsTheProductAndThenTheSum) {
  // 5 * 0.7f is just under 3.5, and rounds to it. A fused multiply-add would give 3.
  ASSERT_LT(5 * double{0.7F}, 3.5);
  EXPECT_EQ(code_of(quantise({5}, 0.7F)), 4);
  // The number just under 1/2, plus 1/2, rounds to 1.
  EXPECT_EQ(code_of(quantise({std::nextafter(0.5F, 0.0F)}, 1)), 1);
}

TEST(Steps, AreExactWhereNothingRounds) {
  EXPECT_EQ(multiply_add({0.125}, {100}, {-3.5}).value, 9);
  EXPECT_EQ(multiply_add({0.125}, {100}, {-3.5}).bound, 0);
  EXPECT_EQ(multiply_add({0.1F}, {7}, {0}).bound, 0);
  EXPECT_EQ(add({1}, {0.25}, {-7}).bound, 0);
  EXPECT_GT(add({1}, {0x1p-30}, {-1}).bound, 0);
}

TEST(Steps, EncloseFusedAndSeparateFormsInAnyOrder) {
  const Stored x(Type::f32, normal(50000, 0, 3, 1));
  for (int i = 0; i < 50000; i += 5) {
    const float a = x[i], b = x[i + 1], c = x[i + 2], d = x[i + 3], e = x[i + 4];
    const Bounded two = multiply_add({a}, {b}, {c});
    ASSERT_TRUE(encloses(two, a * b + c) && encloses(two, std::fma(a, b, c)));
    ASSERT_LE(two.bound, 2.01 * kRoundoff * (std::abs(a * b) + std::abs(c)));
    const Bounded three = add(fusable_product({a}, {b}), fusable_product({c}, {d}), {e});
    for (const float got : {a * b + c * d + e, a * b + (c * d + e), std::fma(a, b, c * d) + e,
                            std::fma(a, b, std::fma(c, d, e)), std::fma(c, d, std::fma(a, b, e))}) {
      ASSERT_TRUE(encloses(three, got)) << i;
    }
  }
}

TEST(Steps, OverflowToAnInfinityWithNoBound) {
  const Bounded result = multiply_add({3e38F}, {2, 0.1}, {1});
  EXPECT_EQ(result.value, INFINITY);
  EXPECT_EQ(result.bound, 0);
}

TEST(Summation, IsExactOnlyWhileEveryPartialSumFits) {
  EXPECT_EQ(summation_error(std::vector<Bounded>{{50000}, {50001}, {-0.25}}), 0);
  EXPECT_GE(summation_error(std::vector<Bounded>{{0x1p24}, {1}, {-0x1p24}}), 1);
}

// tanh, and how far off it is made to be before it saturates.
struct Tanh {
  float error;
  float operator()(float x) const { return std::tanh(x) * (std::abs(x) < 9 ? 1 + error : 1); }
};

float gelu_argument(float x) { return 0.7978846F * (x + 0.044715F * x * x * x); }

float by_tanh(Activation activation, float x, Tanh tanh) {
  if (activation == Activation::gelu) return 0.5F * x * (1 + tanh(gelu_argument(x)));
  if (activation == Activation::tanh) return tanh(x);
  return (activation == Activation::silu ? x : 1) * (0.5F + 0.5F * tanh(x / 2));
}

float by_exp2(Activation activation, float x) {
  const auto sigmoid = [](float z) {
    return 1 / (1 + std::exp2(-z * std::numbers::log2e_v<float>));
  };
  if (activation == Activation::gelu) return x * sigmoid(2 * gelu_argument(x));
  if (activation == Activation::tanh) return 1 - 2 * sigmoid(-2 * x);
  return (activation == Activation::silu ? x : 1) * sigmoid(x);
}

constexpr Activation kSmooth[] = {Activation::gelu, Activation::sigmoid, Activation::silu,
                                  Activation::tanh};

TEST(Activations, EncloseEachFp32Form) {
  for (const Activation activation : kSmooth) {
    for (const double deviation : {1e-3, 2.0, 15.0, 1e6}) {
      for (const double x : normal(4000, 0, deviation, 2)) {
        const Bounded fine = activate(activation, Accuracy::fine, {x});
        const Bounded coarse = activate(activation, Accuracy::coarse, {x});
        ASSERT_TRUE(encloses(fine, by_exp2(activation, x))) << x;
        ASSERT_TRUE(encloses(fine, by_tanh(activation, x, {0}))) << x;
        ASSERT_TRUE(encloses(coarse, by_tanh(activation, x, {0x1p-11F}))) << x;
        ASSERT_TRUE(encloses(coarse, by_tanh(activation, x, {-0x1p-11F}))) << x;
      }
    }
  }
}

TEST(Activations, CarryTheBoundOfTheirInput) {
  for (const Activation activation : {Activation::relu, Activation::gelu, Activation::sigmoid,
                                      Activation::silu, Activation::tanh}) {
    for (const double x : normal(1000, 0, 2, 3)) {
      const Bounded result = activate(activation, Accuracy::fine, {x, 0.05});
      for (const double end : {x - 0.0499, x + 0.0499}) {
        ASSERT_TRUE(encloses(result, activate(activation, Accuracy::fine, {end}).value)) << x;
      }
    }
  }
}

TEST(Activations, RejectTheErfGeluAndAnApproximateTanhWhereItIsNotAllowed) {
  EXPECT_FALSE(encloses(activate(Activation::gelu, Accuracy::fine, {-2.5}),
                        -1.25 * std::erfc(2.5 / std::numbers::sqrt2)));
  for (const Activation activation : kSmooth) {
    EXPECT_FALSE(
        encloses(activate(activation, Accuracy::fine, {1}), by_tanh(activation, 1, {1e-5F})));
    EXPECT_FALSE(
        encloses(activate(activation, Accuracy::coarse, {1}), by_tanh(activation, 1, {1e-3F})));
  }
}

TEST(Activations, GiveKnownValues) {
  const std::pair<double, double> gelu_codes[] = {{-2, -1}, {-1, -5}, {0, 0}, {1, 27}, {3, 96}};
  for (const auto& [x, code] : gelu_codes) {
    EXPECT_EQ(code_of(quantise(activate(Activation::gelu, Accuracy::coarse, {x}), 32)), code);
  }
  EXPECT_EQ(activate(Activation::relu, Accuracy::fine, {NAN}).value, 0);
  EXPECT_EQ(activate(Activation::relu, Accuracy::fine, {-1, 0.5}).bound, 0);
  EXPECT_LT(activate(Activation::gelu, Accuracy::coarse, {-1e9}).bound, 1e-30);
}

}  // namespace
}  // namespace cuinfer::reference::samples
