// What a gemm case means: the arguments that it passes, and the data that it makes.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "conformance/core/errors.h"
#include "conformance/core/placement.h"
#include "conformance/ops/gemm/arguments.h"

namespace cuinfer::harness {
namespace {

GemmArguments arguments_of(const std::string& text) {
  return GemmArguments(parse_case("gemm " + text).args);
}

std::vector<Bounded> expected_of(const std::string& text) {
  const Case parsed = parse_case("gemm " + text);
  const std::unique_ptr<Problem> problem = parsed.op->problem(parsed.args);
  const Plan plan = problem->plan();
  Tensors inputs = make_inputs(plan);
  problem->fill(inputs, 1);
  problem->calibrate(inputs);
  std::vector<Bounded> all;
  problem->expect(inputs, {0, plan.rows}, [&](int, int64_t, std::span<const Bounded> values) {
    all.insert(all.end(), values.begin(), values.end());
  });
  return all;
}

TEST(GemmCase, DefaultsAreTheInt8LinearLayer) {
  const GemmArguments call = arguments_of("m=2304 n=4096 k=768");
  EXPECT_EQ(std::tuple(call.transa, call.transb), std::tuple(CUINFER_OP_T, CUINFER_OP_N));
  EXPECT_EQ(std::tuple(call.a.leading, call.b.leading, call.c.leading), std::tuple(768, 768, 2304));
  EXPECT_EQ(std::tuple(call.a.type, call.b.type, call.c.type, call.compute_type, call.scale_type),
            std::tuple(Type::i8, Type::i8, Type::i8, Type::i32, Type::f32));
  EXPECT_FALSE(call.reads_c() || call.passes_bias);
}

TEST(GemmCase, OptionsHaveTheirValuesAndBiasTypes) {
  const std::tuple<std::string, int, Type> examples[] = {
      {"bias_add_row_out a_type=bf16", CUINFER_BLAS_GEMM_CUSTOM_BIAS_ADD_ROW_OUT, Type::bf16},
      {"bias_add_row_out c_type=i32", CUINFER_BLAS_GEMM_CUSTOM_BIAS_ADD_ROW_OUT, Type::f32},
      {"halfbias", CUINFER_BLAS_GEMM_CUSTOM_HALFBIAS, Type::f32},
      {"halfbias_gelu c_type=i32", CUINFER_BLAS_GEMM_CUSTOM_HALFBIAS_GELU, Type::f16},
      {"halfbias_silu a_type=f32", CUINFER_BLAS_GEMM_CUSTOM_HALFBIAS_SILU, Type::f16},
      {"halfbias_tanh a_type=bf16 c_type=f32", CUINFER_BLAS_GEMM_CUSTOM_HALFBIAS_TANH, Type::bf16},
      {"floatbias_relu a_type=f16", CUINFER_BLAS_GEMM_CUSTOM_FLOATBIAS_RELU, Type::f32},
      {"special_int8_floatbias_gelu", CUINFER_BLAS_GEMM_SPECIAL_INT8_FLOATBIAS_GELU, Type::f32},
  };
  for (const auto& [text, value, type] : examples) {
    const GemmArguments call = arguments_of("m=4 n=4 k=4 option=" + text);
    EXPECT_EQ(call.option_value, value) << text;
    EXPECT_EQ(call.bias_type(), type) << text;
  }
}

TEST(GemmCase, RefusesWhatCannotBePassedOrJudged) {
  for (const std::string text :
       {"m=3000000000 n=1 k=1", "m=8 n=8 k=8 ldc_pad=2147483647", "m=8 n=8 k=8 batch=2 stride_c=0",
        "m=8 n=8 k=8 batch=2 stride_a=-64", "m=8 n=8 k=8 c_type=i32 scale_type=i32 alpha=0.5"}) {
    EXPECT_THROW(arguments_of(text), UsageError) << text;
  }
}

TEST(GemmCase, ExactFillsLeaveNoBoundAndReachTies) {
  for (const std::string types : {"a_type=i8", "a_type=f16", "a_type=f32"}) {
    const auto values =
        expected_of("m=40 n=30 k=768 fill=exact option=floatbias beta=0.5 " + types);
    EXPECT_TRUE(std::ranges::all_of(values, [](Bounded x) { return x.bound == 0; })) << types;
  }
  const auto is_tie = [](Bounded x) { return x.value - std::floor(x.value) == 0.5; };
  EXPECT_GT(std::ranges::count_if(expected_of("m=40 n=30 k=768 fill=exact"), is_tie), 100);
}

TEST(GemmCase, CalibrationSpansTheCodesAndLeavesFewInDoubt) {
  for (const std::string rest : {"k=16", "k=4096", "k=768 option=special_int8_floatbias_gelu"}) {
    const std::vector<Bounded> values = expected_of("m=200 n=50 " + rest);
    const auto saturated = std::ranges::count_if(values, [](Bounded x) { return x.value > 127; });
    EXPECT_GT(saturated, 0) << rest;
    EXPECT_LT(saturated, 200) << rest;
    const auto in_doubt = [](Bounded x) {
      return std::floor(x.value - x.bound + 0.5) != std::floor(x.value + x.bound + 0.5);
    };
    EXPECT_LT(std::ranges::count_if(values, in_doubt), 300) << rest;
  }
}

}  // namespace
}  // namespace cuinfer::harness
