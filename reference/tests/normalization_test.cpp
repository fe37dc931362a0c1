#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include <cuinfer_reference/normalization.h>
#include <cuinfer_reference/row.h>

#include "samples.h"

namespace cuinfer::reference::samples {
namespace {

using Values = std::vector<double>;

std::vector<Bounded> norm_of(const Values& row, float epsilon, Type type = Type::f32) {
  const Stored input(type, row);
  std::vector<Bounded> x(row.size());
  std::vector<Bounded> y(row.size());
  float_layer_norm({.hidden = std::ssize(row), .input = input.array(), .epsilon = epsilon}, {0, 1},
                   x, y);
  return y;
}

enum class NormFault { none, one_pass, sample_variance, epsilon_outside, last_dropped };

std::vector<float> fp32_norm(const Values& row, float epsilon, Order order,
                             NormFault fault = NormFault::none) {
  std::vector<float> x(row.begin(), row.end());
  const float inverse_width = 1.0F / static_cast<float>(x.size());
  const size_t summed = x.size() - (fault == NormFault::last_dropped);
  const float mean = fp32_sum(std::span(x).first(summed), order) * inverse_width;
  const float centre = fault == NormFault::one_pass ? 0 : mean;
  std::vector<float> squares = x;
  for (float& value : squares) value = (value - centre) * (value - centre);
  float variance = fp32_sum(squares, order) * inverse_width;
  if (fault == NormFault::one_pass) variance -= mean * mean;
  if (fault == NormFault::sample_variance) variance /= 1 - inverse_width;
  const float deviation = fault == NormFault::epsilon_outside ? std::sqrt(variance) + epsilon
                                                              : std::sqrt(variance + epsilon);
  for (float& value : x) value = (value - mean) * (1 / deviation);
  return x;
}

TEST(FloatLayerNorm, KeepsASmallVarianceBesideALargeMean) {
  const Values row{50000, 50001, 50002, 50003};
  const std::vector<Bounded> y = norm_of(row, 1e-5F);
  const Values expected{-1.3416, -0.4472, 0.4472, 1.3416};
  for (size_t j = 0; j < y.size(); ++j) {
    EXPECT_NEAR(y[j].value, expected[j], 1e-4);
    EXPECT_LT(y[j].bound, 2e-6);
  }
  EXPECT_EQ(count_wrong(y, fp32_norm(row, 1e-5F, Order::forward, NormFault::one_pass)), 4);
}

TEST(FloatLayerNorm, SquaresDoNotOverflowAHalf) {
  Values row(1024, 10000);
  Values signs(1024, 1);
  for (size_t j = 1; j < row.size(); j += 2) {
    row[j] = -10000;
    signs[j] = -1;
  }
  EXPECT_EQ(stored_as(Type::f16, Rounding::nearest_even, norm_of(row, 1e-5F, Type::f16)), signs);
}

TEST(FloatLayerNorm, AddsTheResidualAndItsBiasBeforeTheNorm) {
  const Stored input(Type::f16, {9, 9, 9, 9, 1, -2, 3, 0});
  const Stored residual(Type::f16, {9, 9, 9, 9, 0, 3, 0, 2});
  const Stored residual_bias(Type::f16, {0, 1, 0, 2});
  const Stored scale(Type::f16, {1, 2, 3, 4});
  const Stored bias(Type::f16, {10, 20, 30, 40});
  std::vector<Bounded> x(4);
  std::vector<Bounded> y(4);
  float_layer_norm({4, input.array(), residual.array(), residual_bias.array(), scale.array(),
                    bias.array(), 2.75F},
                   {1, 2}, x, y);
  EXPECT_EQ(stored_as(Type::f32, Rounding::nearest_even, x), (Values{1, 2, 3, 4}));
  EXPECT_EQ(stored_as(Type::f32, Rounding::nearest_even, y), (Values{9.25, 19.5, 30.75, 43}));
}

TEST(LayerNormRow, GivesExactlyTheBiasForARowOfZeros) {
  std::vector<Bounded> row(3);
  layer_norm_row(row, Values{2, 2, 2}, Values{0.5, -1, 3}, 1e-12F, row);
  EXPECT_EQ(stored_as(Type::f64, Rounding::nearest_even, row), (Values{0.5, -1, 3}));
  for (const Bounded& y : row) EXPECT_EQ(y.bound, 0);
}

TEST(LayerNormRow, EnclosesFp32InAnyOrder) {
  const std::pair<double, double> kinds[] = {{0, 1}, {5, 0.01}, {3000, 1}, {0, 1e-7}, {0.1, 0}};
  for (const int width : {1, 3, 64, 768, 5001}) {
    for (const auto& [mean, deviation] : kinds) {
      const Values row =
          deviation > 0 ? normal(width, mean, deviation, width) : Values(width, 0.1F);
      const std::vector<Bounded> y = norm_of(row, 1e-12F);
      for (const Order order : kOrders) {
        EXPECT_EQ(count_wrong(y, fp32_norm(row, 1e-12F, order)), 0) << width << " " << mean;
      }
    }
  }
}

TEST(LayerNormRow, CarriesTheBoundsOfItsInputs) {
  constexpr double kBound = 0.01;
  const Values row = normal(32, 1, 1, 1);
  std::vector<Bounded> y;
  for (const double x : row) y.push_back({x, kBound});
  layer_norm_row(y, Values(32, 1), Values(32, 0), 0, y);
  // Each element at an end of its range: outwards, inwards, and one against all the others.
  for (const int direction : {1, -1, 0}) {
    Values moved = row;
    for (size_t j = 0; j < row.size(); ++j) {
      const double outwards = row[j] > 1 ? kBound : -kBound;
      moved[j] += direction != 0 ? direction * outwards : j == 0 ? kBound : -kBound;
    }
    EXPECT_EQ(count_wrong(y, fp32_norm(moved, 0, Order::forward)), 0);
  }
}

TEST(LayerNormRow, RejectsPlantedFaultsEvenInAHalfOutput) {
  const Values row = normal(768, 0.02, 0.01, 2);
  for (const NormFault fault :
       {NormFault::sample_variance, NormFault::epsilon_outside, NormFault::last_dropped}) {
    EXPECT_GT(
        count_wrong(norm_of(row, 1e-5F), fp32_norm(row, 1e-5F, Order::pairwise, fault), Type::f16),
        200);
  }
}

// Softmax as kernels write it, with the maximum taken off before or after the scale.
std::vector<float> fp32_softmax(const Values& x, float scale, bool integer_difference, Order order,
                                bool logarithm) {
  constexpr float kLog2e = std::numbers::log2e_v<float>;
  const double top = scale < 0 ? std::ranges::min(x) : std::ranges::max(x);
  std::vector<float> powers;
  std::vector<float> terms;
  for (const double logit : x) {
    powers.push_back(integer_difference
                         ? static_cast<float>(logit - top) * (scale * kLog2e)
                         : (scale * static_cast<float>(logit) - scale * static_cast<float>(top)) *
                               kLog2e);
    terms.push_back(std::exp2(powers.back()));
  }
  const float sum = fp32_sum(terms, order);
  for (size_t j = 0; j < x.size(); ++j) {
    terms[j] = logarithm ? (powers[j] - std::log2(sum)) * std::numbers::ln2_v<float>
                         : terms[j] * (1 / sum);
  }
  return terms;
}

TEST(SoftmaxRow, LeavesOutMaskedEntries) {
  std::vector<Bounded> p(4);
  softmax_row(Values{0, 10, 20, NAN}, 0.1F, p);
  EXPECT_EQ(p[3].bound, 0);
  for (Bounded& x : p) x.value *= 127;
  EXPECT_EQ(stored_as(Type::i8, Rounding::half_up_127, p), (Values{11, 31, 84, 0}));
  softmax_row(Values(4, NAN), 0.1F, p);
  EXPECT_EQ(count_wrong(p, std::vector<float>(4, 0)), 0);
}

TEST(SoftmaxRow, EnclosesFp32Forms) {
  for (const double mean : {0.0, 1e5, 2e9}) {
    for (const float scale : {0.03F, -0.11F, 0.0F, 7.0F}) {
      for (const int length : {1, 5, 384}) {
        Values x = normal(length, 0, 50, length);
        for (double& logit : x) logit = std::round(logit + mean);
        for (const bool logarithm : {false, true}) {
          std::vector<Bounded> p(length);
          (logarithm ? log_softmax_row : softmax_row)(x, scale, p);
          for (const Order order : kOrders) {
            EXPECT_EQ(count_wrong(p, fp32_softmax(x, scale, true, order, logarithm)) +
                          count_wrong(p, fp32_softmax(x, scale, false, order, logarithm)),
                      0)
                << mean << " " << scale << " " << length << " " << logarithm;
          }
        }
      }
    }
  }
}

TEST(SoftmaxRow, RejectsADroppedTermAndAHalfScale) {
  Values x = normal(384, 0, 40, 3);
  for (double& logit : x) logit = std::round(logit);
  x.back() = 0;
  const auto half_scale = static_cast<float>(round_to(Type::f16, Rounding::nearest_even, 0.03));
  for (const bool logarithm : {false, true}) {
    std::vector<Bounded> p(x.size());
    (logarithm ? log_softmax_row : softmax_row)(x, 0.03F, p);
    EXPECT_GT(count_wrong(p, fp32_softmax(x, half_scale, true, Order::forward, logarithm)), 192);
    p.pop_back();
    const Values shorter(x.begin(), x.end() - 1);
    EXPECT_EQ(count_wrong(p, fp32_softmax(shorter, 0.03F, true, Order::forward, logarithm)), 383);
  }
}

TEST(QuantisedSoftmax, UsesStepSizesAndTheFullRange) {
  const auto codes = [](QuantisedSoftmax problem, const Values& x, Type type) {
    std::vector<Bounded> y(x.size());
    quantised_softmax(problem, x, y);
    return stored_as(type, Rounding::nearest_even, y);
  };
  EXPECT_EQ(codes({0.1F, 1.0F / 256, -128}, {0, 10, 20}, Type::i8), (Values{-105, -65, 42}));
  EXPECT_EQ(codes({1, 1.0F / 256, -128}, {-100, 100}, Type::i8), (Values{-128, 127}));
  EXPECT_EQ(codes({0.1F, 1.0F / 16, 255, true}, {0, 10, 20}, Type::u8), (Values{216, 232, 248}));
}

}  // namespace
}  // namespace cuinfer::reference::samples
