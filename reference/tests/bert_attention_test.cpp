#include <gtest/gtest.h>

#include "bert_support.h"

namespace cuinfer::reference::bert {
namespace {

Values softmax_codes(const Values& row, const Values& mask, float step, float scale) {
  const Stored logits(Type::i8, row);
  const Stored stored_mask(Type::i8, mask);
  Expected out(row.size());
  masked_softmax({logits.array(), mask.empty() ? Array{} : stored_mask.array(), 1, std::ssize(row),
                  step, scale},
                 {0, 1}, out);
  return as_stored(Type::i8, out);
}

TEST(BertSoftmax, WorkedExample) {
  EXPECT_EQ(softmax_codes({0, 10, 20, 99}, {0, 0, 0, 1}, 0.1F, 127), (Values{11, 31, 84, 0}));
}

TEST(BertSoftmax, MasksAndScalesAtTheirEdges) {
  EXPECT_EQ(softmax_codes({0, 10, 20}, {1, -128, 2}, 0.1F, 127), (Values{0, 0, 0}));
  EXPECT_EQ(softmax_codes({0, 10, 20}, {}, -0.1F, 127), (Values{84, 31, 11}));
  EXPECT_EQ(softmax_codes({0, 10, 20}, {}, 0, 127), (Values{42, 42, 42}));
  EXPECT_EQ(softmax_codes({0, 10, 20}, {}, NAN, 127), (Values{0, 0, 0}));
  EXPECT_EQ(softmax_codes({-128, 127}, {0, 1}, 10, 127), (Values{127, 0}));
}

enum class AttentionFault {
  none,
  mask_ignored,
  first_mask_for_all,
  last_key_dropped,
  logits_not_rounded,
  probabilities_not_rounded,
  normalised_again,
  swapped_ranges,
};

// Two sequences of two heads, longer than the reference's block of queries, with an fp32
// evaluation.
class BertAttention : public testing::Test {
 protected:
  static constexpr int kLength = 131;
  static constexpr int kWidth = 6;
  static constexpr int kRows = 2 * 2 * kLength;

  Attention describe(float smax) const {
    return {q_.array(), k_.array(), v_.array(), mask_.array(), {2, 2, kLength, kWidth}, 4, 5,
            2,          smax,       7,          1.5F};
  }

  // The probabilities of one row, before they are quantised.
  std::vector<float> softmax(int row, bool base_two, AttentionFault fault) const {
    const Attention op = describe(1);
    const auto alpha = static_cast<float>(op.qmax * op.kmax / (127 * op.qkmax * std::sqrt(kWidth)));
    const int head = row / kLength;
    const int sequence = fault == AttentionFault::first_mask_for_all ? 0 : head / 2;
    std::vector<float> z(kLength, -INFINITY);
    for (int j = 0; j < kLength - (fault == AttentionFault::last_key_dropped ? 1 : 0); ++j) {
      if (mask_[sequence * kLength + j] != 0 && fault != AttentionFault::mask_ignored) continue;
      float dot = 0;
      for (int e = 0; e < kWidth; ++e) {
        dot += q_[row * kWidth + e] * k_[(head * kLength + j) * kWidth + e];
      }
      z[j] = fault == AttentionFault::logits_not_rounded ? dot * alpha : fp32_quantise(dot, alpha);
    }
    const float top = std::ranges::max(z);
    const float step = op.qkmax / 127;
    float sum = 0;
    for (float& term : z) {
      term = base_two ? std::exp2((term - top) * (step * 1.442695F))
                      : std::exp(step * term - step * top);
      sum += term;
    }
    for (float& term : z) term = base_two ? term * (1 / sum) : term / sum;
    return z;
  }

  int refused(float smax, bool base_two, AttentionFault fault = AttentionFault::none) const {
    const Attention op = describe(smax);
    Expected expected(kRows * kWidth);
    attention(op, {0, kRows}, expected);
    const bool swapped = fault == AttentionFault::swapped_ranges;
    const auto alpha =
        static_cast<float>(double{smax} * (swapped ? op.kmax : op.vmax) / (127.0 * op.rmax));
    Values got;
    for (int row = 0; row < kRows; ++row) {
      std::vector<float> p = softmax(row, base_two, fault);
      float total = 0;
      for (float& code : p) {
        const bool kept = fault == AttentionFault::probabilities_not_rounded;
        code = kept ? code * (127 / smax) : fp32_quantise(code, 127 / smax);
        total += code;
      }
      for (int e = 0; e < kWidth; ++e) {
        float sum = 0;
        for (int j = 0; j < kLength; ++j) sum += p[j] * v_[(row - row % kLength + j) * kWidth + e];
        if (fault == AttentionFault::normalised_again) sum *= 127 / smax / total;
        got.push_back(fp32_quantise(sum, alpha));
      }
    }
    return count_refused(Type::i8, expected, got);
  }

  Stored q_ = Stored::normal(Type::i8, kRows* kWidth, 0, 40, 1);
  Stored k_ = Stored::normal(Type::i8, kRows* kWidth, 0, 40, 2);
  Stored v_ = Stored::normal(Type::i8, kRows* kWidth, 0, 50, 3);
  Stored mask_ = Stored::normal(Type::i8, 2 * kLength, 0, 0.4, 4);  // a fifth are not zero
};

TEST_F(BertAttention, BoundsHoldForFp32) {
  for (const float smax : {1.0F, 0.1F}) {
    EXPECT_EQ(refused(smax, false), 0);
    EXPECT_EQ(refused(smax, true), 0);
  }
}

TEST_F(BertAttention, BoundsRefusePlantedFaults) {
  for (const AttentionFault fault :
       {AttentionFault::mask_ignored, AttentionFault::first_mask_for_all,
        AttentionFault::last_key_dropped, AttentionFault::logits_not_rounded,
        AttentionFault::probabilities_not_rounded, AttentionFault::normalised_again,
        AttentionFault::swapped_ranges}) {
    EXPECT_GT(refused(1, true, fault), 0) << static_cast<int>(fault);
  }
}

TEST_F(BertAttention, LogitsAndNearlyAllResultsAreExact) {
  Expected z(kRows * kLength);
  attention_logits(describe(1), {0, kRows}, z);
  EXPECT_EQ(largest_bound(z), 0);
  Expected c(kRows * kWidth);
  attention(describe(1), {0, kRows}, c);
  EXPECT_GT(std::ranges::count(c, 0.0, &Bounded::bound), 0.97 * c.size());
}

TEST_F(BertAttention, AnySliceOfRowsGivesTheSameResult) {
  Expected whole(kRows * kWidth);
  attention(describe(1), {0, kRows}, whole);
  Expected part(20 * kWidth);
  attention(describe(1), {250, 270}, part);
  for (size_t i = 0; i < part.size(); ++i) EXPECT_EQ(part[i].value, whole[250 * kWidth + i].value);
}

TEST_F(BertAttention, ProbabilitiesAreTheSoftmaxOfTheLogits) {
  const Attention op = describe(0.5F);
  Expected z(kRows * kLength);
  attention_logits(op, {0, kRows}, z);
  const Stored logits(Type::i8, as_stored(Type::i8, z));
  Expected fused(z.size());
  Expected alone(z.size());
  attention_probabilities(op, {0, kRows}, fused);
  masked_softmax({logits.array(), op.mask, 2, kLength, op.qkmax / 127, 254}, {0, kRows}, alone);
  EXPECT_EQ(as_stored(Type::i8, fused), as_stored(Type::i8, alone));
  Values got;
  for (int row = 0; row < kRows; ++row) {
    for (const float p : softmax(row, true, AttentionFault::none)) {
      got.push_back(fp32_quantise(p, 254));
    }
  }
  EXPECT_EQ(count_refused(Type::i8, alone, got), 0);
}

// The result of a query that weighs all of `values` alike, with a multiplier of 1/127.
Bounded even_attention(const Values& values) {
  const Stored zeros(Type::i8, Values(values.size()));
  const Stored v(Type::i8, values);
  Expected c(1);
  attention({zeros.array(), zeros.array(), v.array(), {}, {1, 1, std::ssize(values), 1}}, {0, 1},
            c);
  return c[0];
}

TEST(BertEvenAttention, IsZeroPast254Keys) {
  EXPECT_NEAR(even_attention(Values(253, 10)).value, 2530.0 / 127, 1e-5);
  const Bounded past = even_attention(Values(255, 10));
  EXPECT_EQ(past.value, 0);
  EXPECT_EQ(past.bound, 0);
}

TEST(BertEvenAttention, EachProbabilityOnATieAddsItsValueToTheBound) {
  EXPECT_NEAR(even_attention({100, -20}).bound, 120.0 / 127, 1e-5);  // P = 63.5
  EXPECT_EQ(even_attention({100, -20, 7}).bound, 0);
}

}  // namespace
}  // namespace cuinfer::reference::bert
