// Encoders on the emulator: synthetic ones, and a model folder from end to end.
#include <algorithm>
#include <cmath>

#include <gtest/gtest.h>

#include "conformance/core/errors.h"
#include "conformance/core/open_backend.h"
#include "conformance/model/drift.h"
#include "conformance/model/folder.h"
#include "conformance/model/model.h"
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
  reports::Results run(const TinyModel& tiny, std::string_view text, const char* forced = "") {
    reports::Results results;
    run_model(
        {.folder = tiny.write(), .text = tiny.write_file("text", text), .implementation = forced},
        *device_, results);
    return results;
  }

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
  const std::vector<int32_t> sentences[] = {{2, 5, 6, 12, 8, 3}};
  const std::vector<int32_t> padded{2, 5, 6, 12, 8, 3, 0, 0};
  const reference::BertTrace trace = reference::run_bert(model, sentences);
  const Encoder encoder = quantize_model(model, trace.ranges);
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

TEST_F(EncoderTest, ReportsAgreementAndDriftForEachLayer) {
  TinyModel tiny;
  tiny.config["layer_norm_eps"] = "1e-6";
  const reports::Results results =
      run(tiny, "The cat sat on the mat.\n\nA dog ran on a mat\ncats\nThe zebra sat.\n");
  ASSERT_EQ(results.cases.size(), 3U);  // of 9 and 8 tokens, of 6, and of 4
  for (const reports::CaseResult& batch : results.cases) {
    EXPECT_EQ(batch.state, State::passed) << batch.message;
  }
  EXPECT_EQ(results.notes.size(), 3U);  // epsilon, the blank line and the zebra
  EXPECT_EQ(results.model->tokens, 27);
  ASSERT_EQ(results.model->layers.size(), 3U);
  for (const reports::LayerResult& layer : results.model->layers) {
    EXPECT_GT(layer.judged, 27 * 32) << layer.name;
    EXPECT_EQ(layer.wrong, 0) << layer.name;
    EXPECT_GT(layer.relative_error, 0.001) << layer.name;
    EXPECT_LT(layer.relative_error, 0.04) << layer.name;
    EXPECT_NE(model_table(*results.model).find(layer.name), std::string::npos);
  }
}

TEST_F(EncoderTest, BadDriftIsReportedAndFailsNothing) {
  TinyModel tiny;
  // One huge weight, on a feature that is never active, rounds all the others to zero.
  tiny.tensors["encoder.layer.1.intermediate.dense.bias"].values[0] = -64;
  tiny.tensors["encoder.layer.1.output.dense.weight"].values[0] = 4096;
  const reports::Results results = run(tiny, "The cat sat on the mat.");
  EXPECT_EQ(results.cases.at(0).state, State::passed);
  EXPECT_LT(results.model->layers.at(1).relative_error, 0.04);
  EXPECT_GT(results.model->layers.at(2).relative_error, 0.2);
}

TEST_F(EncoderTest, TakesZeroWeightsButNoValueBeyondFp16) {
  TinyModel tiny;
  std::ranges::fill(tiny.tensors["encoder.layer.0.output.dense.weight"].values, 0);
  EXPECT_LT(run(tiny, "The cat sat.").model->layers.at(2).relative_error, 0.04);
  tiny.tensors["encoder.layer.0.output.dense.bias"].values[0] = 1e6;
  EXPECT_THROW(run(tiny, "The cat sat."), UsageError);
}

TEST_F(EncoderTest, AForcedImplementationThatNeverRunsIsNoPass) {
  const TinyModel tiny;
  EXPECT_EQ(run(tiny, "The cat sat.", "gemm_mma_128x128").cases.at(0).state, State::passed);
  EXPECT_THROW(run(tiny, "The cat sat.", "gemm_fp32"), UsageError);
}

TEST(ModelFiles, AreThoseThatARunReads) {
  const TinyModel tiny;
  const std::filesystem::path& folder = tiny.write();
  const std::filesystem::path earlier_results = tiny.write_file("results.json", "");
  const std::vector<std::string> files = model_files(folder);
  for (const char* name : {"config.json", "vocab.txt", "model.safetensors"}) {
    EXPECT_EQ(std::ranges::count(files, (folder / name).string()), 1) << name;
  }
  EXPECT_EQ(std::ranges::count(files, earlier_results.string()), 0);
  EXPECT_TRUE(model_files("").empty());
}

TEST(Drift, IsCosineByTokenAndErrorOverAll) {
  Drift drift;
  drift.add_token(std::vector<double>{3, 4}, std::vector<float>{3, 4});
  drift.add_token(std::vector<double>{0, 5}, std::vector<float>{5, 0});
  reports::LayerResult layer;
  drift.report(layer);
  EXPECT_EQ(layer.mean_cosine, 0.5);
  EXPECT_EQ(layer.worst_cosine, 0);
  EXPECT_EQ(layer.relative_error, 1);
}

}  // namespace
}  // namespace cuinfer::harness
