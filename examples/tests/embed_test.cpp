// The example on the emulator, against the fp32 model.
#include <cmath>
#include <numeric>

#include "conformance/model/tests/tiny_model.h"
#include "conformance/model/text.h"
#include "conformance/tests/program.h"

namespace cuinfer::harness {
namespace {

class Embed : public Program {
 protected:
  int embed(const std::string& more) {
    return shell(shell_quote(EMBED) + " " + tiny_.write().string() + " " + text_ + " " + more);
  }

  void save_calibration(const std::string& flags) {
    ASSERT_EQ(run("--model " + tiny_.write().string() + " --text " + text_ +
                  " --save-calibration saved.json " + flags),
              0);
  }

  void expect_fp32_embeddings() const {
    const BertFolder folder = read_bert_folder(tiny_.folder());
    const TokenizedText text = read_sentences(text_, folder);
    const std::vector<std::string> lines = split(out_, "\n");
    ASSERT_EQ(lines.size(), text.sentences.size());
    for (size_t i = 0; i < lines.size(); ++i) {
      const auto states = reference::run_bert(folder.model, {&text.sentences[i], 1}).states.back();
      std::vector<double> sum(32);
      for (size_t j = 0; j < states.size(); ++j) sum[j % 32] += states[j];
      const double length = std::sqrt(std::inner_product(sum.begin(), sum.end(), sum.begin(), 0.0));
      const std::vector<std::string> words = split(lines[i], " ");
      ASSERT_EQ(words.size(), 33U);
      EXPECT_EQ(words[0], std::to_string(i + 1));
      for (size_t k = 0; k < 32; ++k) {
        ASSERT_NEAR(std::stod(words[k + 1]), sum[k] / length, 0.02) << "line " << i + 1;
      }
    }
  }

  TinyModel tiny_;
  std::string text_ = tiny_.write_text("text", 70, 1);  // more than one batch
};

TEST_F(Embed, UsesASavedCalibration) {
  tiny_.plant_outliers();
  save_calibration("--calibration-text " + tiny_.write_text("other", 60, 2).string());
  ASSERT_EQ(embed("saved.json"), 0) << err_;
  expect_fp32_embeddings();
  EXPECT_EQ(embed("absent.json"), 1);
  EXPECT_HOLDS(err_, "cannot read absent.json");
}

TEST_F(Embed, OtherwiseCalibratesAsConformanceDoes) {
  save_calibration("");
  ASSERT_EQ(embed("saved.json"), 0) << err_;
  const std::string with_saved = out_;
  ASSERT_EQ(embed(""), 0) << err_;
  EXPECT_EQ(split(out_, "\n").size(), 70U);
  EXPECT_EQ(out_, with_saved);
}

}  // namespace
}  // namespace cuinfer::harness
