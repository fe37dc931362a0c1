#include <numeric>

#include <gtest/gtest.h>

#include "bert_support.h"

namespace cuinfer::reference::bert {
namespace {

Values counting(int size) {
  Values values(size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

Values requantised(const Values& codes, float dequant_scale, float quant_scale) {
  const Stored input(Type::i8, codes);
  Expected out(codes.size());
  arrange_output({input.array(), {1, 1, 1, std::ssize(codes)}, dequant_scale, quant_scale}, {0, 1},
                 out);
  EXPECT_EQ(largest_bound(out), 0);
  return as_stored(Type::i8, out);
}

TEST(BertQuantiser, TiesGoUpAndTheRangeIsSymmetric) {
  EXPECT_EQ(requantised({1, -1, -3, 5}, 0.5F, 1), (Values{1, 0, -1, 3}));
  EXPECT_EQ(requantised({-128, 127}, 1, 1), (Values{-127, 127}));
  EXPECT_EQ(requantised({-64, 63, 100}, 1, 2), (Values{-127, 126, 127}));
}

TEST(BertQuantiser, TheSumWithAHalfIsRounded) {
  EXPECT_EQ(requantised({1}, std::nextafter(0.5F, 0.0F), 1), (Values{1}));
}

TEST(BertQuantiser, InfinityClampsAndNanIsZero) {
  EXPECT_EQ(requantised({-1, 0, 1}, 1, INFINITY), (Values{-127, 0, 127}));
  EXPECT_EQ(requantised({-1, 0, 1}, NAN, 1), (Values{0, 0, 0}));
}

TEST(BertTokenMatrix, Col32ReadsAcrossStrips) {
  const Stored data(Type::i32, counting(3 * 64));
  const TokenMatrix matrix{data.array(), 3, 64, true};
  Values one(1);
  matrix.read(2, 40, one);
  EXPECT_EQ(one[0], 168);
  Values four(4);
  matrix.read(1, 30, four);
  EXPECT_EQ(four, (Values{62, 63, 128, 129}));
}

TEST(BertEmbedding, PaddingIsZeroAndReadsNoWord) {
  const Stored words(Type::i8, {1, 2, 3, 4, -128, 20, 30, 127});
  const Stored positions(Type::f16, {0.25, 0, 0, 0, 0, 0, 0, 100});
  const Stored tokens(Type::i32, {1, 1 << 30, 0, 1});
  const Embedding op{words.array(), positions.array(), tokens.array(), 1 << 30, 2, 4, 0.5F, true};
  Expected out(16);
  Expected mask(4);
  embedding(op, {0, 4}, out, mask);
  EXPECT_EQ(as_stored(Type::f16, out),
            (Values{-127.75, 20, 30, 127, 0, 0, 0, 0, 1.25, 2, 3, 4, -128, 20, 30, 227}));
  EXPECT_EQ(as_stored(Type::i32, mask), (Values{0, 1, 0, 0}));
  EXPECT_EQ(largest_bound(out), 0);
}

TEST(BertEmbedding, BoundsAllowEachFp32FormButNoSecondFp16Rounding) {
  constexpr int kHidden = 6000;
  constexpr float kStep = 0.0137F;
  const Stored words = Stored::normal(Type::i8, kHidden, 0, 50, 1);
  const Stored positions = Stored::normal(Type::f16, kHidden, 0, 30, 2);
  const Stored tokens(Type::i32, {0});
  Expected out(kHidden);
  Expected mask(1);
  embedding({words.array(), positions.array(), tokens.array(), -1, 1, kHidden, kStep, true}, {0, 1},
            out, mask);
  for (const float step :
       {kStep * std::sqrt(float{kHidden}), static_cast<float>(kStep * std::sqrt(kHidden))}) {
    Values twice;
    for (int j = 0; j < kHidden; ++j) {
      EXPECT_NEAR(words[j] * step + positions[j], out[j].value, out[j].bound);
      EXPECT_NEAR(std::fma(words[j], step, positions[j]), out[j].value, out[j].bound);
      twice.push_back(as_stored(Type::f16, words[j] * step) + positions[j]);
    }
    EXPECT_GT(count_refused(Type::f16, out, twice), kHidden / 20);
  }
}

TEST(BertArrange, QkvSplitsPartsAndHeads) {
  // Two sequences of two tokens, each with 3 parts of 2 heads of width 2.
  const Stored input(Type::i8, counting(48));
  Values bias(12);
  bias[7] = 50;
  const Stored stored_bias(Type::f16, bias);
  const ArrangeQkv op{{input.array(), 4, 12}, stored_bias.array(), {2, 2, 2, 2}};
  Expected keys(16);
  arrange_qkv(op, 1, {0, 8}, keys);
  EXPECT_EQ(as_stored(Type::i8, keys),
            (Values{4, 5, 16, 17, 6, 57, 18, 69, 28, 29, 40, 41, 30, 81, 42, 93}));
  EXPECT_EQ(largest_bound(keys), 0);
  Expected part(4);
  arrange_qkv(op, 1, {3, 5}, part);
  EXPECT_EQ(as_stored(Type::i8, part), (Values{18, 69, 28, 29}));
}

TEST(BertArrange, OutputJoinsHeads) {
  const Stored input(Type::i8, counting(16));
  Expected out(16);
  arrange_output({input.array(), {2, 2, 2, 2}}, {0, 4}, out);
  EXPECT_EQ(as_stored(Type::i8, out),
            (Values{0, 1, 4, 5, 2, 3, 6, 7, 8, 9, 12, 13, 10, 11, 14, 15}));
}

// One row of codes with a bias, and its result under any function of the code and the bias.
class BertBiasedRow : public testing::Test {
 protected:
  static constexpr int kWidth = 20000;
  static constexpr float kStep = 0.0315F;
  static constexpr float kScale = 29.3F;

  template <class Function>
  int refused(Function function) const {
    Values got;
    for (int j = 0; j < kWidth; ++j) {
      got.push_back(fp32_quantise(function(x_[j], bias_[j]), kScale));
    }
    return count_refused(Type::i8, out_, got);
  }

  Stored x_ = Stored::normal(Type::i8, kWidth, 0, 50, 3);
  Stored bias_ = Stored::normal(Type::f16, kWidth, 0, 0.5, 4);
  Expected out_ = Expected(kWidth);
};

TEST_F(BertBiasedRow, QkvAllowsFusionButNotHalfPrecision) {
  arrange_qkv({{x_.array(), 1, 3 * kWidth}, bias_.array(), {1, 1, 1, kWidth}, kStep, kScale}, 0,
              {0, 1}, out_);
  EXPECT_EQ(refused([](float x, float b) { return kStep * x + b; }), 0);
  EXPECT_EQ(refused([](float x, float b) { return std::fma(kStep, x, b); }), 0);
  EXPECT_GT(refused([](float x, float b) { return as_stored(Type::f16, kStep * x + b); }), 0);
  EXPECT_GT(refused([](float x, float b) { return kStep * std::max(x, -127.0F) + b; }), 0);
}

TEST_F(BertBiasedRow, GeluAllowsAFastTanhButNoOtherCurve) {
  bias_gelu({{x_.array(), 1, kWidth}, bias_.array(), kStep, kScale}, {0, 1}, out_);
  const auto with_tanh_times = [&](float factor) {
    return refused([=](float code, float b) {
      const float x = std::fma(kStep, code, b);
      return 0.5F * x * (1 + factor * std::tanh(0.7978846F * (x + 0.044715F * x * x * x)));
    });
  };
  for (const float factor : {1.0F, 1 + 0x1p-11F, 1 - 0x1p-11F}) {
    EXPECT_EQ(with_tanh_times(factor), 0);
  }
  EXPECT_GT(with_tanh_times(1 + 0x1p-9F), 0);
  EXPECT_GT(refused([](float code, float b) {
              const float x = kStep * code + b;
              return x / (1 + std::exp(-1.702F * x));
            }),
            kWidth / 20);
}

TEST(BertGelu, WorkedExample) {
  const Stored input(Type::i8, {-16, -8, 0, 8, 24});
  Expected out(5);
  bias_gelu({{input.array(), 1, 5}, {}, 0.125F, 32}, {0, 1}, out);
  EXPECT_EQ(as_stored(Type::i8, out), (Values{-1, -5, 0, 27, 96}));
}

}  // namespace
}  // namespace cuinfer::reference::bert
