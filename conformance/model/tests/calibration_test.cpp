// Steps, calibrations and their files, with no library.
#include <algorithm>

#include "conformance/core/fill.h"
#include "conformance/model/calibration_file.h"
#include "conformance/model/steps.h"
#include "conformance/model/tests/tiny_model.h"
#include "conformance/model/text.h"
#include "conformance/tests/support.h"

namespace cuinfer::harness {
namespace {

constexpr int kChannels = 64;

// For four parts of 50 tokens each, and weights that are all of one size.
ChosenSteps steps_for(const std::function<double(int part, int token, int channel)>& input,
                      bool is_gelu = false, double least = 0) {
  std::vector<InputStatistics> parts(4);
  for (int part = 0; part < 4; ++part) {
    std::vector<float> inputs(50 * kChannels);
    for (int i = 0; i < 50 * kChannels; ++i)
      inputs[i] = static_cast<float>(input(part, i / kChannels, i % kChannels));
    parts[part].add(inputs, std::vector<float>(50, 1));
  }
  return choose_steps(FloatRows::Ones(8, kChannels), parts,
                      Eigen::ArrayXd::Constant(kChannels, least), is_gelu);
}

TEST(Steps, LeaveNoRoomIfAllPartsOfTheTextAreAlike) {
  const auto input = [](int, int token, int) { return token % 2 == 0 ? -127 : 50; };
  for (const float step : steps_for(input).steps) EXPECT_FLOAT_EQ(step, 1);
  for (const float step : steps_for(input, false, 3).steps) EXPECT_FLOAT_EQ(step, 3);
}

TEST(Steps, LeaveRoomWhereHeldOutTextShowsTheNeed) {
  // A quarter of the channels is quiet, and each of the others is loud in one part only.
  const ChosenSteps chosen = steps_for(
      [](int part, int, int channel) { return channel < 48 && channel % 4 == part ? 127 : 10; });
  for (const float step : chosen.steps) EXPECT_GE(step, 1);
}

TEST(Steps, ShareAnOutliersCostBetweenInputsAndWeights) {
  Random random(1);
  const ChosenSteps chosen = steps_for([&](int, int token, int channel) {
    return channel == 0 && token == 0 ? 1000 : random.normal();
  });
  EXPECT_GE(chosen.steps[0] * 127, 999.99);
  // At the outlier's step the other inputs would round to zero, and at their own their weights
  // would.
  for (int k = 1; k < kChannels; ++k) {
    EXPECT_LT(chosen.steps[k], chosen.steps[0] / 10) << k;
    EXPECT_GT(chosen.steps[k], chosen.steps[0] / 127) << k;
  }
}

TEST(Steps, OfGeluHoldItsDipBelowTheZeroPoint) {
  const ChosenSteps chosen = steps_for(
      [](int, int token, int channel) { return token == 0 ? channel / 8.0 : -0.1; }, true);
  EXPECT_LT(chosen.zero, -64);
  for (int k = 0; k < kChannels; ++k) {
    EXPECT_GE(chosen.steps[k] * (128 + chosen.zero), 0.1699) << k;
    EXPECT_GE(chosen.steps[k] * (127 - chosen.zero), k / 8.001) << k;
  }
}

class CalibrationFile : public FolderTest {
 protected:
  Calibration calibrate_tiny() const {
    return calibrate(folder_.model,
                     read_sentences(tiny_.write_text("text", 400, 1), folder_).sentences,
                     "a \"text\"");
  }

  std::string complaint_about(const std::string& json) const {
    return usage_error_of([&] { load_calibration(write("saved.json", json), folder_.model); });
  }

  TinyModel tiny_;
  BertFolder folder_ = read_bert_folder(tiny_.write());
  Calibration calibration_ = calibrate_tiny();
};

TEST_F(CalibrationFile, IsTheSameEachTimeAndReadsBackExactly) {
  EXPECT_TRUE(calibrate_tiny() == calibration_);
  save_calibration(path("saved.json"), calibration_);
  EXPECT_TRUE(load_calibration(path("saved.json"), folder_.model) == calibration_);
}

TEST_F(CalibrationFile, HasTheRangesOfTheWholeText) {
  const auto sentences = read_sentences(tiny_.folder() / "text", folder_).sentences;
  const reference::BertTrace trace = reference::run_bert(folder_.model, sentences);
  for (const auto range : reference::kBertRanges) {
    EXPECT_NEAR(calibration_.layers.at(1).ranges.*range, trace.ranges[1].*range, 1e-4);
  }
}

TEST_F(CalibrationFile, FitsTheSameWeightsInAnyTypeAndNoOthers) {
  tiny_.type = reference::Type::f16;
  EXPECT_EQ(fingerprint_of(read_bert_folder(tiny_.write(2)).model), calibration_.model);
  for (const auto& [name, tensor] : tiny_.tensors) {
    TinyModel other;
    other.tensors[name].values.back() += 1;
    folder_ = read_bert_folder(other.write());
    EXPECT_HOLDS(complaint_about(calibration_json(calibration_)), "of another model") << name;
  }
}

TEST_F(CalibrationFile, RefusesDamage) {
  const std::string json = calibration_json(calibration_);
  const std::string cases[][3] = {
      {R"("format_version":1)", R"("format_version":2)", "reads version 1 only"},
      {R"("steps":[)", R"("steps":[0,)", "a step must be positive"},
      {R"("steps":[)", R"("steps":[1e39,)", "a number that fp32 can hold"},
      {R"("steps":[)", R"("steps":[1,)",
       "layers[0].qkv.steps has the length 33, but the model needs 32"},
      {R"("bias_shifts":[)", R"("bias_shifts":[1,)", "bias_shifts has the length 97"},
      {R"("feature_zero":-)", R"("feature_zero":-9)", "an integer from -128 to 127"},
      {R"("up":{)", R"("upp":{)", "unknown key"}};
  for (const auto& [from, to, words] : cases) {
    EXPECT_HOLDS(complaint_about(std::string(json).replace(json.find(from), from.size(), to)),
                 words);
  }
  for (const size_t size : {size_t{0}, json.size() / 2, json.size() - 2}) {
    EXPECT_HOLDS(complaint_about(json.substr(0, size)), "saved.json: line ");
  }
  calibration_.layers.pop_back();
  EXPECT_HOLDS(complaint_about(calibration_json(calibration_)), "layers has the length 1");
}

}  // namespace
}  // namespace cuinfer::harness
