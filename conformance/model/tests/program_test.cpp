// `conformance --model` as a user runs it.
#include "conformance/tests/program.h"

#include "conformance/model/tests/tiny_model.h"

namespace cuinfer::harness {
namespace {

class ModelProgram : public Program {
 protected:
  int run_model(const std::string& arguments) {
    return run("--model " + tiny_.write().string() + " --text " +
               tiny_.write_text("new", 12, 1).string() + " --out out.json " + arguments);
  }

  TinyModel tiny_;
  std::string calibrated_ = "--calibration-text " + tiny_.write_text("old", 60, 2).string();
};

TEST_F(ModelProgram, ASavedCalibrationGivesTheSameRun) {
  for (const std::string encoder : {"", " --call-sequence"}) {
    ASSERT_EQ(run_model(calibrated_ + " --save-calibration saved.json" + encoder), 0) << err_;
    const reports::ModelResult first = results().model.value();
    ASSERT_EQ(run_model("--load-calibration saved.json" + encoder), 0) << err_;
    EXPECT_LACKS(out_, "calibrating");
    EXPECT_EQ(results().model->calibration, first.calibration);
    EXPECT_EQ(results().model->layers.back().relative_error, first.layers.back().relative_error);
  }
  tiny_.tensors["embeddings.LayerNorm.bias"].values[0] += 1;
  EXPECT_EQ(run_model("--load-calibration saved.json"), 2);
  EXPECT_HOLDS(err_, "saved.json: is the calibration of another model");
}

TEST_F(ModelProgram, MinimumsDecideTheExitCode) {
  tiny_.plant_outliers();
  EXPECT_EQ(run_model("--min-tag-agreement 0.9"), 2);
  EXPECT_HOLDS(err_, "BertForTokenClassification");
  tiny_.add_tag_head();
  EXPECT_EQ(run_model(calibrated_ + " --call-sequence"), 0);
  for (const char* minimum :
       {" --min-cosine 0.99", " --min-tag-agreement 0.95", " --min-entity-agreement 0.95"}) {
    const std::string flags = calibrated_ + minimum + " --markdown out.md --junit out.xml";
    EXPECT_EQ(run_model(flags), 0) << out_;
    EXPECT_EQ(run_model(flags + " --call-sequence"), 1) << out_;
    for (const std::string& report : {out_, reports::read_file(path("out.md"))}) {
      EXPECT_HOLDS(report, "misses the minimum");
      EXPECT_HOLDS(report, "that fp32 tags as entities");
    }
    EXPECT_HOLDS(reports::read_file(path("out.xml")), R"(failures="1")");
  }
}

TEST_F(ModelProgram, ALibraryWithoutTheExtensionIsToldWhatToDo) {
  EXPECT_EQ(run_model("--library " + shell_quote(PLAIN_LIBRARY)), 2);
  EXPECT_HOLDS(err_, "has no cuinferExtCreateEncoder");
  EXPECT_HOLDS(err_, "--call-sequence");
}

}  // namespace
}  // namespace cuinfer::harness
