// The call sequence on the emulator, with synthetic weights and with a model's.
#include <algorithm>
#include <cmath>

#include <gtest/gtest.h>

#include "conformance/core/errors.h"
#include "conformance/core/open_backend.h"
#include "conformance/model/folder.h"
#include "conformance/model/quantize.h"
#include "conformance/model/tests/tiny_model.h"

namespace cuinfer::harness {
namespace {

using reports::State;

Chain synthetic(const std::string& arguments) {
  const Case test = parse_case("bert_encoder " + arguments);
  return test.op->chain(test.args);
}

class EncoderTest : public testing::Test {
 protected:
  Backend backend_{{.name = "emulated"}};
  std::unique_ptr<Device> device_ = backend_.make_device();
};

TEST_F(EncoderTest, CountsBertBase) {
  const Chain chain = synthetic("batch=32 seq_len=128");
  EXPECT_EQ(chain.steps.size(), 2U + 12 * 10);
  const double per_token = 2.0 * 768 * (4 * 768 + 2 * 3072) + 4.0 * 128 * 768;
  EXPECT_EQ(chain.totals().operations, 12 * 4096 * per_token);
  EXPECT_GT(chain.totals().device_bytes, 12 * 12 * 768 * 768);  // each layer has its own weights
}

TEST_F(EncoderTest, RefusesSizesThatMakeNoEncoder) {
  for (const char* bad : {"layers=0", "heads=7", "features=-1", "fill=exact"}) {
    EXPECT_THROW(synthetic(std::string("batch=1 seq_len=8 ") + bad), UsageError) << bad;
  }
  EXPECT_THROW(synthetic("batch=100000 seq_len=100000"), UsageError);
}

TEST_F(EncoderTest, EveryFormPassesASampledCheck) {
  for (const std::string form : {"", "attention=unfused", "qkv=separate down_type=i32"}) {
    PlacedChain placed(
        synthetic("layers=2 hidden=64 heads=2 features=96 batch=3 seq_len=20 " + form), *device_,
        1);
    const ChainVerdict verdict = placed.check({.sampled_rows = 8});
    EXPECT_EQ(verdict.state, State::passed) << form << ": " << verdict.message;
    EXPECT_LT(verdict.rows_checked, verdict.rows / 3);
  }
}

TEST_F(EncoderTest, SyntheticTensorsUseTheirCodesAtDepth) {
  PlacedChain placed(
      synthetic("layers=60 hidden=64 heads=2 features=64 batch=1 seq_len=48 mask=none"), *device_,
      1);
  const auto measure = [&](const Step& step) {
    if (step.group != "layer 1" && step.group != "layer 60") return;
    if (!step.name.ends_with("output norm") && !step.name.ends_with("projection")) return;
    for (const char* buffer : {"x", "y", "qkv", "heads"}) {
      double squares = 0;
      const std::vector<std::byte> codes = placed.download(buffer);
      for (const std::byte code : codes) squares += std::pow(static_cast<int8_t>(code), 2);
      EXPECT_NEAR(std::sqrt(squares / codes.size()), 35, 15) << step.name << ", " << buffer;
    }
  };
  EXPECT_EQ(placed.check({.sampled_rows = 8, .check_replay = false, .after_step = measure}).state,
            State::passed);
}

// Each call can agree with its own reference while the calls together are no BERT. A swapped
// operand, a misplaced bias or a wrong scale shows only here, against the fp32 model.
TEST_F(EncoderTest, EveryFormComputesTheFp32Model) {
  const TinyModel tiny;
  const reference::BertModel model = read_bert_folder(tiny.write()).model;
  const reference::BertSentence sentences[] = {{.tokens = {2, 5, 6, 12, 8, 3}}};
  const std::vector<int32_t> padded{2, 5, 6, 12, 8, 3, 0, 0};
  const reference::BertTrace trace = reference::run_bert(model, sentences);
  const Encoder encoder = quantize_model(model, trace.ranges, 1);
  const auto tokens = [&](uint64_t, std::span<std::byte> bytes) {
    std::ranges::copy(std::as_bytes(std::span(padded)), bytes.begin());
  };
  for (int form = 0; form < 8; ++form) {
    PlacedChain placed(encoder_chain(encoder, {.batch = 1,
                                               .seq_len = 8,
                                               .tokens = tokens,
                                               .fused_attention = (form & 1) != 0,
                                               .packed_qkv = (form & 2) != 0,
                                               .int32_down = (form & 4) != 0}),
                       *device_, 0);
    ASSERT_EQ(placed.call()(), CUINFER_STATUS_SUCCESS);
    const std::vector<std::byte> state = placed.download(kEncoderState);
    for (int64_t i = 0; i < std::ssize(trace.states.back()); ++i) {
      const double got = reference::Array{state.data(), Type::f16}[i];
      ASSERT_NEAR(got, trace.states.back()[i], 0.1) << "form " << form << ", element " << i;
    }
  }
}

}  // namespace
}  // namespace cuinfer::harness
