#include <gtest/gtest.h>

#include "bert_support.h"

namespace cuinfer::reference::bert {
namespace {

TEST(BertNorm, WorkedExample) {
  const Stored input(Type::i8, {10, -20, 30, 0});
  const Stored residual(Type::f16, {0, 4, 0, 4});
  const Stored ones(Type::f16, {1, 1, 1, 1});
  const Stored zeros(Type::f16, {0, 0, 0, 0});
  ResidualNorm op{.input = {input.array(), 1, 4},
                  .residual = residual.array(),
                  .scale = ones.array(),
                  .bias = zeros.array(),
                  .residual_bias = ones.array(),
                  .dequant_scale = 0.1F,
                  .quant_scale = 50};
  Expected out(4);
  Expected kept(4);
  Expected y(4);
  residual_norm_quantised(op, {0, 1}, out, kept);
  residual_norm(op, {0, 1}, y);
  EXPECT_EQ(as_stored(Type::i8, out), (Values{-67, -22, 22, 67}));
  const Values post_ln = {-0.342, 0.553, 1.447, 2.342};
  for (int j = 0; j < 4; ++j) {
    EXPECT_NEAR(kept[j].value, post_ln[j], 1e-3);
    EXPECT_NEAR(y[j].value, post_ln[j] - 1, 1e-3);
  }
  op.post_ln = false;
  residual_norm_quantised(op, {0, 1}, out, kept);
  EXPECT_EQ(as_stored(Type::f16, kept), (Values{2, 3, 4, 5}));
}

TEST(BertNorm, AZeroRowGivesTheBias) {
  const Stored zeros(Type::f16, {0, 0, 0});
  const Stored bias(Type::f16, {0.5, -2, 7});
  Expected y(3);
  residual_norm({.input = {zeros.array(), 1, 3}, .scale = bias.array(), .bias = bias.array()},
                {0, 1}, y);
  EXPECT_EQ(as_stored(Type::f16, y), (Values{0.5, -2, 7}));
  EXPECT_EQ(largest_bound(y), 0);
}

enum class NormFault {
  none,
  mean_of_squares,
  large_epsilon,
  sample_variance,
  rho_before_norm,
  scaled_colsum,
  half_x,
  quantised_from_half,
};

// Rows of the most general layer norm, and an fp32 evaluation of them.
class NormRows {
 public:
  static constexpr int kTokens = 12;

  NormRows(Type type, int width, float step, double mean, double deviation)
      : width_(width),
        step_(step),
        input_(Stored::normal(type, kTokens * width, 0, type == Type::i8 ? 50 : 5e7, 1)),
        residual_(Stored::normal(Type::f16, kTokens * width, mean, deviation, 2)),
        colsum_(Stored::normal(Type::f16, width, 0, deviation, 3)),
        scale_(Stored::normal(Type::f16, width, 1, 0.4, 4)),
        bias_(Stored::normal(Type::f16, width, 0, 0.3, 5)),
        rho_(Stored::normal(Type::f16, width, 0, 0.5, 6)) {}

  // The elements of both outputs that the reference refuses. `lanes` partial sums are kept.
  int refused(bool post_ln, bool fused, int lanes, NormFault fault = NormFault::none) const {
    Expected out(kTokens * width_);
    Expected kept(out.size());
    residual_norm_quantised({{input_.array(), kTokens, width_},
                             residual_.array(),
                             colsum_.array(),
                             scale_.array(),
                             bias_.array(),
                             rho_.array(),
                             step_,
                             kScale,
                             post_ln},
                            {0, kTokens}, out, kept);
    Values got_out;
    Values got_kept;
    for (int token = 0; token < kTokens; ++token) {
      const std::vector<float> x = row(token, fused, fault);
      const float mean = average(x, lanes, [](float v) { return v; });
      float variance = average(x, lanes, [=](float v) { return (v - mean) * (v - mean); });
      if (fault == NormFault::mean_of_squares) {
        variance = average(x, lanes, [](float v) { return v * v; }) - mean * mean;
      }
      if (fault == NormFault::sample_variance) variance *= width_ / (width_ - 1.0F);
      const float epsilon = fault == NormFault::large_epsilon ? 1e-5F : 1e-12F;
      const float inverse = 1 / std::sqrt(variance + epsilon);
      for (int j = 0; j < width_; ++j) {
        const float y = fused ? std::fma(x[j] - mean, inverse * scale_[j], bias_[j])
                              : (x[j] - mean) * inverse * scale_[j] + bias_[j];
        const bool half = fault == NormFault::quantised_from_half;
        got_out.push_back(fp32_quantise(half ? as_stored(Type::f16, y) : y, kScale));
        got_kept.push_back((post_ln ? y : x[j]) + rho_[j]);
      }
    }
    return count_refused(Type::i8, out, got_out) + count_refused(Type::f16, kept, got_kept);
  }

 private:
  static constexpr float kScale = 31.7F;

  std::vector<float> row(int token, bool fused, NormFault fault) const {
    std::vector<float> x(width_);
    for (int j = 0; j < width_; ++j) {
      const int at = token * width_ + j;
      const float colsum = fault == NormFault::scaled_colsum ? step_ * colsum_[j] : colsum_[j];
      x[j] = fused ? std::fma(step_, input_[at], residual_[at] + colsum)
                   : step_ * input_[at] + residual_[at] + colsum;
      if (fault == NormFault::rho_before_norm) x[j] += rho_[j];
      if (fault == NormFault::half_x) x[j] = as_stored(Type::f16, x[j]);
    }
    return x;
  }

  template <class Term>
  static float average(const std::vector<float>& x, int lanes, Term term) {
    std::vector<float> partial(lanes);
    for (size_t j = 0; j < x.size(); ++j) partial[j % lanes] += term(x[j]);
    float sum = 0;
    for (const float part : partial) sum += part;
    return sum * (1.0F / x.size());
  }

  int width_;
  float step_;
  Stored input_, residual_, colsum_, scale_, bias_, rho_;
};

TEST(BertNorm, BoundsHoldForFp32InAnyOrder) {
  for (const NormRows& rows :
       {NormRows(Type::i8, 768, 0.0157F, 0.5, 1), NormRows(Type::i32, 333, 1.3e-8F, -1, 2),
        NormRows(Type::i8, 2, 0.0157F, 0, 1), NormRows(Type::i8, 100, 0.02F, 8192, 0.1),
        NormRows(Type::i8, 64, 1e-8F, 0, 1e-6), NormRows(Type::i8, 96, 3, 0, 8000)}) {
    for (const bool post_ln : {false, true}) {
      EXPECT_EQ(rows.refused(post_ln, false, 1), 0);
      EXPECT_EQ(rows.refused(post_ln, true, 32), 0);
    }
  }
}

TEST(BertNorm, BoundsRefusePlantedFaults) {
  const NormRows rows(Type::i8, 768, 0.0157F, 0.5, 1);
  for (const NormFault fault :
       {NormFault::sample_variance, NormFault::rho_before_norm, NormFault::scaled_colsum,
        NormFault::half_x, NormFault::quantised_from_half}) {
    EXPECT_GT(rows.refused(true, true, 32, fault), 0) << static_cast<int>(fault);
  }
  EXPECT_GT(
      NormRows(Type::i8, 64, 0.02F, 8192, 0.1).refused(true, true, 32, NormFault::mean_of_squares),
      0);
  EXPECT_GT(
      NormRows(Type::i8, 64, 1e-8F, 0, 1e-6).refused(true, true, 32, NormFault::large_epsilon), 0);
}

}  // namespace
}  // namespace cuinfer::reference::bert
