#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "conformance/core/errors.h"
#include "conformance/core/op.h"

namespace cuinfer::harness {
namespace {

using Numbers = std::vector<double>;

std::unique_ptr<Problem> problem_of(const std::string& text) {
  const Case parsed = parse_case(text);
  return parsed.op->problem(parsed.args);
}

// A case's inputs as filled and its outputs as expected, in logical order and by name. An output
// takes the place of an input that it overwrites.
std::map<std::string, Numbers> tensors_of(const std::string& text) {
  const std::unique_ptr<Problem> problem = problem_of(text);
  const Plan plan = problem->plan();
  Tensors tensors;
  for (const TensorSpec& spec : plan.tensors) tensors.emplace_back(spec);
  problem->fill(tensors, 1);
  problem->calibrate(tensors);
  std::map<std::string, Numbers> values;
  for (const HostTensor& tensor : tensors) {
    if (tensor.spec().absent) continue;
    Numbers& numbers = values[tensor.spec().name] = Numbers(tensor.spec().elements());
    if (tensor.spec().role == Role::input) tensor.read(0, numbers);
  }
  problem->expect(tensors, {0, plan.rows}, [&](int tensor, int64_t first, auto expected) {
    const TensorSpec& spec = plan.tensors[tensor];
    for (const Bounded& element : expected) {
      values[spec.name].at(first++) = round_to(spec.type, spec.rounding, element.value);
    }
  });
  return values;
}

TEST(BertOps, ExampleFillsGiveTheWorkedExamples) {
  auto norm = tensors_of(
      "ln_i8_i8 tokens=1 hidden=4 fill=example dequant_scale=0.1 quant_scale=50 post_ln=false");
  EXPECT_EQ(norm["output"], (Numbers{-67, -22, 22, 67}));
  EXPECT_EQ(norm["residual"], (Numbers{2, 3, 4, 5}));
  EXPECT_EQ(tensors_of("bias_gelu_i8 tokens=1 features=5 fill=example dequant_scale=0.125 "
                       "quant_scale=32")["output"],
            (Numbers{-1, -5, 0, 27, 96}));
  Numbers softmax = tensors_of(
      "softmax_i8 batch=1 heads=1 seq_len=4 fill=example mask=tail live=3 "
      "dequant_scale=0.1")["outputs"];
  softmax.resize(4);
  EXPECT_EQ(softmax, (Numbers{11, 31, 84, 0}));
  EXPECT_EQ(tensors_of("viterbi batch=1 seq_len=3 tags=2 fill=example mask=tail live=2 "
                       "polarity=live")["output"],
            (Numbers{0, 1, 0}));
}

TEST(BertOps, CalibratedOutputsSpanTheCodesWithLittleClipping) {
  for (const auto& [text, name] : std::map<std::string, std::string>{
           {"ln_i32_i8 tokens=200 hidden=96", "output"},
           {"bias_gelu_i8 tokens=200 features=96", "output"},
           {"arrange_qkv_i8 batch=2 heads=2 seq_len=50 head_dim=64", "new_qkv"},
           {"attention_i8 batch=1 heads=2 seq_len=300 head_dim=32 smax=calibrated", "c"}}) {
    const Numbers codes = tensors_of(text)[name];
    EXPECT_EQ(std::ranges::max(codes), 127) << text;
    EXPECT_LT(std::ranges::count(codes, 127), codes.size() / 50) << text;
  }
}

TEST(BertOps, InputsReachBothEndsOfInt8) {
  for (const std::string fill : {"realistic", "exact"}) {
    auto tensors = tensors_of("attention_i8 batch=1 heads=2 seq_len=64 head_dim=64 fill=" + fill);
    tensors.merge(tensors_of("bias_gelu_i8 tokens=64 features=64 fill=" + fill));
    for (const char* name : {"q", "k", "v", "input"}) {
      EXPECT_EQ(std::ranges::min(tensors[name]), -128) << name << " " << fill;
      EXPECT_EQ(std::ranges::max(tensors[name]), 127) << name << " " << fill;
    }
  }
}

TEST(BertOps, MasksLeaveTheLivePositionsAskedFor) {
  const auto mask = [](const std::string& more) {
    return tensors_of("softmax_i8 batch=1 heads=1 " + more)["src_padding_mask"];
  };
  EXPECT_EQ(mask("seq_len=4"), (Numbers{0, 0, 0, 0}));
  EXPECT_EQ(mask("seq_len=4 mask=tail live=1"), (Numbers{0, 1, 1, 1}));
  EXPECT_EQ(mask("seq_len=4 mask=head live=1"), (Numbers{1, 1, 1, 0}));
  EXPECT_TRUE(mask("seq_len=4 mask=absent").empty());
  const Numbers scattered = mask("seq_len=99 mask=scattered live=33 mask_value=any input_type=i32");
  EXPECT_EQ(std::ranges::count(scattered, 0), 33);
  EXPECT_FALSE(std::ranges::is_partitioned(scattered, [](double entry) { return entry == 0; }));
  EXPECT_GT(std::ranges::count(scattered, 256), 0);
}

TEST(BertOps, BytesCountEachReadAndEachWriteOnce) {
  const auto bytes = [](const std::string& text) { return problem_of(text)->plan().bytes; };
  const double norm = 10 * 64 * (1 + 2 + 1 + 2) + 3 * 64 * 2;
  EXPECT_EQ(bytes("ln_i8_i8 tokens=10 hidden=64"), norm);
  EXPECT_EQ(bytes("ln_i8_i8_sep tokens=10 hidden=64 in_place=true"), norm);
  EXPECT_EQ(bytes("embedding_i8 batch=1 seq_len=4 hidden=8 vocabulary=30000"),
            4 * 8 * (1 + 2 + 2) + 4 * (4 + 1));
}

TEST(BertOps, RefusesCasesThatMakeNoSense) {
  for (const char* text : {
           "bias_gelu_i8 tokens=1 features=32 in_place=true in_col32=true",
           "bias_gelu_i8 tokens=3000000000 features=1",
           "softmax_i8 batch=1 heads=1 seq_len=4 input_type=i32 in_place=true",
           "softmax_i8 batch=1 heads=1 seq_len=4 mask=tail live=5",
           "softmax_i8 batch=1 heads=1 seq_len=4 live=2",
           "arrange_qkv_i8 batch=1 heads=1 seq_len=1 head_dim=32 separate=true in_col32=true",
           "arrange_qkv_i8 batch=8193 heads=16 seq_len=512 head_dim=64",
           "embedding_i8 batch=1 seq_len=1 hidden=1 vocabulary=1",
       }) {
    EXPECT_THROW(problem_of(text), UsageError) << text;
  }
}

}  // namespace
}  // namespace cuinfer::harness
