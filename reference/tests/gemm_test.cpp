#include <gtest/gtest.h>

#include <cmath>

#include <cuinfer_reference/gemm.h>

#include "samples.h"

namespace cuinfer::reference::samples {
namespace {

using Values = std::vector<double>;

std::vector<Bounded> results_of(const Gemm& problem, int64_t batches = 1) {
  std::vector<Bounded> out(batches * problem.n * problem.m);
  gemm(problem, {0, batches * problem.n}, out);
  return out;
}

// The stored results of a problem in which nothing is left open.
Values exact_results_of(const Gemm& problem, int64_t batches = 1) {
  const std::vector<Bounded> out = results_of(problem, batches);
  for (const Bounded& x : out) EXPECT_EQ(x.bound, 0);
  return stored_as(problem.c.array.type, gemm_rounding(problem.c.array.type), out);
}

// A 1 x n result whose sums are `sums`.
struct Copy {
  Copy(const Values& sums, Type c_type, const Values& old = {})
      : b(Type::i8, sums), c(c_type, old) {
    problem = {.m = 1,
               .n = std::ssize(sums),
               .k = 1,
               .a = {one.array(), false, 1},
               .b = {b.array(), false, 1},
               .c = {c.array(), false, 1}};
  }

  Values with(double alpha, double beta = 0) {
    problem.alpha = alpha;
    problem.beta = beta;
    return exact_results_of(problem);
  }

  Stored one{Type::i8, {1}};
  Stored b;
  Stored c;
  Gemm problem;
};

TEST(Gemm, FollowsBlasForEachPairOfOperations) {
  // a = (1 2 3; 4 5 6) and b = (1 0; -1 2; 2 1), each column padded with a NaN.
  const Stored a[] = {{Type::f16, {1, 4, NAN, 2, 5, NAN, 3, 6}},
                      {Type::f16, {1, 2, 3, NAN, 4, 5, 6}}};
  const Stored b[] = {{Type::f16, {1, -1, 2, NAN, 0, 2, 1}},
                      {Type::f16, {1, 0, NAN, -1, 2, NAN, 2, 1}}};
  const Stored c(Type::f16, {NAN, NAN, NAN, NAN});
  for (const bool transa : {false, true}) {
    for (const bool transb : {false, true}) {
      const Gemm problem{.m = 2,
                         .n = 2,
                         .k = 3,
                         .a = {a[transa].array(), transa, transa ? 4 : 3},
                         .b = {b[transb].array(), transb, transb ? 3 : 4},
                         .c = {c.array(), false, 2}};
      EXPECT_EQ(exact_results_of(problem), (Values{5, 11, 7, 16}));
    }
  }
}

TEST(Gemm, BiasFollowsTheRowsOfCEvenWhenItIsStoredTransposed) {
  const Stored c(Type::f32, {1, 2, 3, 4, 5, 6});
  const Stored bias(Type::f16, {100, 200});
  Gemm problem{.m = 2,
               .n = 3,
               .k = 0,
               .c = {c.array(), false, 2},
               .bias = bias.array(),
               .alpha = 7,
               .beta = 2};
  EXPECT_EQ(exact_results_of(problem), (Values{102, 204, 106, 208, 110, 212}));
  problem.c = {c.array(), true, 3};
  EXPECT_EQ(exact_results_of(problem), (Values{102, 208, 104, 210, 106, 212}));
}

TEST(Gemm, RowsMayStartAndEndInsideABatch) {
  const Stored a(Type::i8, {2, 99, 3, 99, 4});
  const Stored b(Type::i8, {1, 10});
  const Gemm problem{.m = 1,
                     .n = 2,
                     .k = 1,
                     .a = {a.array(), false, 1, 2},
                     .b = {b.array(), false, 1, 0},
                     .c = {{nullptr, Type::i32}}};
  EXPECT_EQ(exact_results_of(problem, 3), (Values{2, 20, 3, 30, 4, 40}));
  std::vector<Bounded> part(4);
  gemm(problem, {1, 5}, part);
  EXPECT_EQ(stored_as(Type::i32, Rounding::nearest_even, part), (Values{20, 3, 30, 4}));
}

TEST(Gemm, Int8TiesGoUpAndTheRangeStopsAt127) {
  EXPECT_EQ(Copy({1, 3, 5, -1, -3, -5}, Type::i8).with(0.5), (Values{1, 2, 3, 0, -1, -2}));
  EXPECT_EQ(Copy({-65, -64, 63, 64}, Type::i8).with(2), (Values{-127, -127, 126, 127}));
}

TEST(Gemm, Int32StaysIntegerOnlyWhereTheApiSaysSo) {
  Copy copy({1, 3, 100}, Type::i32, {16777216, -7, 2147483647});
  EXPECT_EQ(copy.with(1, 1), (Values{16777217, -4, -2147483549}));
  EXPECT_EQ(copy.with(0.5, 1), (Values{16777216, -6, 2147483647}));
  copy.problem.integer_scales = true;
  EXPECT_EQ(copy.with(-3, 2), (Values{33554429, -23, -302}));
}

TEST(Gemm, TheOutputScaleComesAfterTheActivation) {
  Copy copy({-16, -8, 0, 8, 24}, Type::i8);
  copy.problem.alpha = 0.125;
  copy.problem.activation = Activation::gelu;
  copy.problem.output_scale = 32;
  EXPECT_EQ(stored_as(Type::i8, Rounding::half_up_127, results_of(copy.problem)),
            (Values{-1, -5, 0, 27, 96}));
}

TEST(Gemm, AcceptsFp32EpiloguesAndRejectsPlantedFaults) {
  constexpr int kM = 48, kN = 40, kK = 96;
  constexpr float kAlpha = 0.0017F, kBeta = 0.3F;
  const Stored a(Type::i8, normal(kM * kK, 0, 50, 1));
  const Stored b(Type::i8, normal(kN * kK, 0, 50, 2));
  const Stored c(Type::i8, normal(kM * kN, 0, 50, 3));
  const Stored bias(Type::f32, normal(kM, 0, 20, 4));
  const std::vector<Bounded> expected = results_of({.m = kM,
                                                    .n = kN,
                                                    .k = kK,
                                                    .a = {a.array(), true, kK},
                                                    .b = {b.array(), false, kK},
                                                    .c = {c.array(), false, kM},
                                                    .bias = bias.array(),
                                                    .alpha = kAlpha,
                                                    .beta = kBeta});

  const auto wrong = [&](auto epilogue, int dropped = 0) {
    std::vector<float> got;
    for (int index = 0; index < kM * kN; ++index) {
      const int i = index % kM;
      float sum = 0;
      for (int l = 0; l < kK - dropped; ++l) sum += a[i * kK + l] * b[index / kM * kK + l];
      got.push_back(std::floor(epilogue(sum, c[index], i) + 0.5F));
    }
    return count_wrong(expected, got, Type::i8, Rounding::half_up_127);
  };
  const auto plain = [&](float sum, float old, int i) {
    return kAlpha * sum + kBeta * old + bias[i];
  };
  EXPECT_EQ(wrong(plain), 0);
  EXPECT_EQ(wrong([&](float sum, float old, int i) {
              return std::fma(kAlpha, sum, std::fma(kBeta, old, bias[i]));
            }),
            0);
  EXPECT_GT(wrong(plain, /*dropped=*/1), 1000);
  EXPECT_GT(wrong([&](float sum, float old, int i) { return plain(sum, old, (i + 1) % kM); }),
            1000);
  EXPECT_GT(wrong([&](float sum, float old, int i) { return std::trunc(plain(sum, old, i)); }),
            500);
  EXPECT_GT(
      wrong([&](float sum, float old, int i) {
        return static_cast<float>(round_to(Type::f16, Rounding::nearest_even, plain(sum, old, i)));
      }),
      0);
}

}  // namespace
}  // namespace cuinfer::reference::samples
