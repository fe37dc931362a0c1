// A model folder from end to end, on the emulator.
#include <algorithm>
#include <cmath>

#include "conformance/core/open_backend.h"
#include "conformance/core/text.h"
#include "conformance/model/calibration_file.h"
#include "conformance/model/drift.h"
#include "conformance/model/model.h"
#include "conformance/model/tags.h"
#include "conformance/model/tests/tiny_model.h"
#include "conformance/model/text.h"
#include "conformance/tests/support.h"

namespace cuinfer::harness {
namespace {

using reports::State;

class ModelTest : public testing::Test {
 protected:
  reports::Results run(const char* forced = "") {
    tiny_.write();
    reports::Results results;
    run_model({.flags = flags_, .implementation = forced}, *device_, results);
    for (const reports::CaseResult& batch : results.cases) {
      EXPECT_EQ(batch.state, State::passed) << batch.message;
    }
    return results;
  }

  double final_error() { return run().model->layers.back().relative_error; }

  // With the calibration after `spoil` has changed each of its products.
  double final_error_after(const std::function<void(ProductCalibration&)>& spoil) {
    const BertFolder folder = read_bert_folder(tiny_.write());
    Calibration calibration =
        calibrate(folder.model, read_sentences(flags_.calibration_text, folder).sentences, "");
    for (LayerCalibration& layer : calibration.layers) std::ranges::for_each(layer.products, spoil);
    flags_.load_calibration = tiny_.write_file("spoilt.json", calibration_json(calibration));
    const double error = final_error();
    flags_.load_calibration.clear();
    return error;
  }

  TinyModel tiny_;
  ModelFlags flags_{.folder = tiny_.folder(),
                    .text = tiny_.write_text("evaluation", 12, 1),
                    .calibration_text = tiny_.write_text("calibration", 60, 2)};
  Backend backend_{{.name = "emulated"}};
  std::unique_ptr<Device> device_ = backend_.make_device();
};

// The parameter is --call-sequence.
class EitherEncoder : public ModelTest, public testing::WithParamInterface<bool> {
 protected:
  EitherEncoder() { flags_.call_sequence = GetParam(); }
};

INSTANTIATE_TEST_SUITE_P(Model, EitherEncoder, testing::Bool());

TEST_P(EitherEncoder, ReportsAgreementAndDriftForEachLayer) {
  tiny_.config["layer_norm_eps"] = "1e-6";
  flags_.text = tiny_.write_file(
      "text", "The cat sat on the mat.\n\nA dog ran\ton mat\ncats\nThe zebra sat.\n");
  const reports::Results results = run();
  EXPECT_EQ(results.cases.size(), 3U);                    // of 9 and 8 tokens, of 6, and of 4
  EXPECT_EQ(results.notes.size(), GetParam() ? 3U : 2U);  // the blank line, the zebra and epsilon
  EXPECT_EQ(results.model->tokens, 27);
  EXPECT_FALSE(results.model->tags);
  ASSERT_EQ(results.model->layers.size(), 3U);
  for (const reports::LayerResult& layer : results.model->layers) {
    EXPECT_GT(layer.judged, 27 * 32) << layer.name;
    EXPECT_EQ(layer.wrong, 0) << layer.name;
    EXPECT_GT(layer.relative_error, 0) << layer.name;
    EXPECT_LT(layer.relative_error, 0.04) << layer.name;
    EXPECT_HOLDS(model_table(*results.model), layer.name);
  }
}

TEST_P(EitherEncoder, TakesPrunedLayers) {
  for (const char* tensor :
       {"0.output.dense.weight", "1.attention.self.value.weight", "1.attention.self.value.bias"}) {
    std::ranges::fill(tiny_.tensors.at(std::string("encoder.layer.") + tensor).values, 0);
  }
  EXPECT_LT(final_error(), 0.04);
}

TEST_P(EitherEncoder, CountsTheTagsOfWords) {
  tiny_.add_tag_head();
  const reports::ModelResult model = run().model.value();
  const reports::TagAgreement tags = model.tags.value();
  EXPECT_EQ(tags.tokens, model.tokens - 2 * 12 - 4);  // four lines are pairs
  EXPECT_GT(tags.same, 0.9 * tags.tokens);
  EXPECT_GT(tags.entities, 10);
  EXPECT_LT(tags.entities, tags.tokens - 10);
}

TEST_F(ModelTest, OutliersRuinOneStepForAllChannelsButNotOurs) {
  tiny_.plant_outliers();
  EXPECT_LT(final_error(), 0.04);
  EXPECT_GT(final_error_after([](ProductCalibration& product) {
              std::ranges::fill(product.steps, std::ranges::max(product.steps));
              std::ranges::fill(product.bias_shifts, 0);
            }),
            0.2);
  flags_.call_sequence = true;
  EXPECT_GT(final_error(), 0.2);
}

TEST_F(ModelTest, BiasShiftsCancelTheErrorThatAllTokensShare) {
  // Large features that never change, and that the next bias takes away again.
  const auto values = [&](const std::string& name) -> auto& {
    return tiny_.tensors.at("encoder.layer.1." + name).values;
  };
  std::ranges::fill(values("intermediate.dense.weight"), 0);
  std::ranges::fill(values("intermediate.dense.bias"), 32);
  const std::vector<double>& weights = values("output.dense.weight");
  for (size_t i = 0; i < weights.size(); ++i)
    values("output.dense.bias")[i / 48] -= 32 * weights[i];
  const double unshifted = final_error_after(
      [](ProductCalibration& product) { std::ranges::fill(product.bias_shifts, 0); });
  EXPECT_LT(final_error(), unshifted / 4);
}

TEST_F(ModelTest, TheCallSequenceTakesNoValueBeyondFp16) {
  flags_.call_sequence = true;
  tiny_.tensors["encoder.layer.0.output.dense.bias"].values[0] = 1e6;
  EXPECT_HOLDS(usage_error_of([&] { run(); }), "which fp16 cannot hold");
}

TEST_F(ModelTest, BadDriftIsReportedAtItsLayer) {
  flags_.call_sequence = true;
  // One huge weight, on a feature that is never active, rounds all the others to zero.
  tiny_.tensors["encoder.layer.1.intermediate.dense.bias"].values[0] = -64;
  tiny_.tensors["encoder.layer.1.output.dense.weight"].values[0] = 4096;
  const reports::Results results = run();
  EXPECT_LT(results.model->layers.at(1).relative_error, 0.04);
  EXPECT_GT(results.model->layers.at(2).relative_error, 0.2);
}

TEST_F(ModelTest, AForcedImplementationThatNeverRunsIsNoPass) {
  flags_.call_sequence = true;
  EXPECT_FALSE(run("gemm_mma_128x128").cases.empty());
  EXPECT_HOLDS(usage_error_of([&] { run("gemm_fp32"); }), "accepts none");
}

TEST_F(ModelTest, WarnsOfLinesThatBothTextsHave) {
  flags_.calibration_text = tiny_.write_file("calibration", "The cat sat.\nA dog ran.\n");
  flags_.text = tiny_.write_file("evaluation", "The dog sat.\n");
  EXPECT_TRUE(run().notes.empty());
  tiny_.write_file("evaluation", "The dog sat.\na DOG ran .\n");
  EXPECT_HOLDS(run().notes.at(0), "holds 1 line of the evaluation text, from its line 2");
}

TEST_F(ModelTest, InputsAreTheFilesThatARunReads) {
  const std::filesystem::path& folder = tiny_.write();
  const std::filesystem::path earlier_results = tiny_.write_file("results.json", "");
  const std::vector<std::string> files = model_inputs(flags_);
  for (const char* name :
       {"config.json", "vocab.txt", "model.safetensors", "calibration", "evaluation"}) {
    EXPECT_EQ(std::ranges::count(files, (folder / name).string()), 1) << name;
  }
  EXPECT_EQ(std::ranges::count(files, earlier_results.string()), 0);
  EXPECT_TRUE(model_inputs({}).empty());
}

TEST(ShippedTexts, ShareNoLine) {
  const auto lines = split(reports::read_file(default_calibration_text()), "\n");
  for (const std::string& line : split(reports::read_file(default_evaluation_text()), "\n")) {
    EXPECT_EQ(std::ranges::count(lines, line), 0) << line;
  }
}

TEST(Tags, EntitiesAreThoseOfFp32) {
  const TagHead head{.dense = {{1, 0, 0, 1}, {0, 0}}, .outside = 0};
  // Outside in both; an entity in both; in fp32 alone; in int8 alone, twice; not a number in int8.
  const std::vector<float> fp32 = {1, 0, 0, 1, 0, 1, 1, 0, 1, 0, 1, 0};
  const std::vector<float> int8 = {1, 0, 0, 1, 1, 0, 0, 1, 0, 1, NAN, 0};
  reports::TagAgreement counts;
  count_tags(head, int8, fp32, counts);
  EXPECT_EQ(std::tuple(counts.tokens, counts.same, counts.entities, counts.same_entities),
            std::tuple(6, 2, 2, 1));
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
