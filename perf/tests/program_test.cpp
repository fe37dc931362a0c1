// perf as a user runs it.
#include "perf/tests/program.h"

#include <set>

#include "conformance/suite/select.h"
#include "perf/tests/expect_text.h"

namespace cuinfer::perf {
namespace {

TEST_F(ProgramTest, WithoutAGpuItTimesTheReferenceAndClaimsNoCheck) {
  ASSERT_EQ(perf(gelu_ + "--peers --samples 3 --html '" + folder_ + "/out.html'"), 0) << log_;
  expect_text(log_, {"CPU reference", "nothing was checked", "No peer was timed", "Wall time"});
  const reports::CaseResult result = results().cases.at(0);
  EXPECT_EQ(result.rows_checked, 0);
  EXPECT_TRUE(result.runs.empty());
  EXPECT_EQ(result.timing->samples.size(), 4);
  EXPECT_GT(result.timing->microseconds, 0);
  EXPECT_TRUE(std::filesystem::exists(folder_ + "/out.html"));
}

TEST_F(ProgramTest, OnTheEmulatorEveryQuickCaseIsTimedAndChecked) {
  ASSERT_EQ(perf("--suite bert_int8 --backend emulated --samples 2 --impl all"), 0) << log_;
  expect_text(log_, {"say nothing about a GPU"});
  for (const reports::CaseResult& result : results().cases) {
    EXPECT_GT(result.rows_checked, 0) << result.id;
    EXPECT_NE(result.timing->implementation, "") << result.id;
  }
}

TEST_F(ProgramTest, TheFusedEncoderIsJudgedByItsStagesAndHasNoReferenceToTime) {
  const std::string flags = "--suite fused_encoder --samples 2 ";
  ASSERT_EQ(perf(flags + "--backend emulated"), 0) << log_;
  const reports::CaseResult result = results().cases.at(0);
  // One sequence of three in the embeddings and the layer, and all three in the hidden states.
  EXPECT_EQ(result.rows_checked * 9, result.rows * 5);
  EXPECT_EQ(result.runs.at(0).outputs.back().name, "layer1_input_moments");
  EXPECT_EQ(perf(flags), 2) << log_;
  expect_text(log_, {"nothing to time"});
}

TEST_F(ProgramTest, AWrongOutputIsExitOne) {
  EXPECT_EQ(perf(gelu_ + "--backend emulated --library '" IDLE_LIBRARY "'"), 1) << log_;
  expect_text(log_, {"failed", "wrong", "reproduce:"});
}

TEST_F(ProgramTest, AFunctionThatAnotherLibraryLacksIsNoFailure) {
  EXPECT_EQ(perf("--case 'gemm m=8 n=8 k=8' --backend emulated --library '" IDLE_LIBRARY "'"), 2)
      << log_;
  EXPECT_EQ(results().cases.at(0).state, reports::State::missing);
}

TEST_F(ProgramTest, BadUsageIsExitTwo) {
  for (const char* flags :
       {"--cache tepid", "--cache cold", "--impl all", "--once --peers", "--samples 0",
        "--filter nothing", "--backend emulated --impl unheard_of"}) {
    EXPECT_EQ(perf(gelu_ + flags), 2) << flags << "\n" << log_;
  }
  EXPECT_EQ(perf("--case 'gemm m=-1 n=8 k=8 expect=bad_param'"), 2);
  expect_text(log_, {"nothing to time"});
}

TEST_F(ProgramTest, ARunGoesOnFromItsJournalUnlessItsSettingsHaveChanged) {
  const std::string flags = "--backend emulated --suite bert_int8 --filter arrange --samples 2 ";
  ASSERT_EQ(perf(flags + "--time-budget 1e-9"), 0) << log_;
  const reports::Results first = results();
  ASSERT_GT(first.left_out_by_time, 0);
  EXPECT_EQ(perf(flags + "--resume --cache warm"), 2) << log_;
  ASSERT_EQ(perf(flags + "--resume"), 0) << log_;
  EXPECT_EQ(std::ssize(results().cases), std::ssize(first.cases) + first.left_out_by_time);
  EXPECT_EQ(results().cases[0].timing->samples, first.cases[0].timing->samples);
}

TEST_F(ProgramTest, AMissingGpuIsExitThreeAndNoFallback) {
  EXPECT_EQ(perf(gelu_ + "--backend cuda"), 3) << log_;
}

TEST(PerfSuite, TimesEveryOpThatItsConformanceSuiteChecks) {
  const auto ops_of = [](harness::Tier tier, harness::Purpose purpose) {
    std::set<std::string> names;
    for (const auto& entry : harness::select_cases({.suite = "bert_int8"}, tier, purpose).cases) {
      names.insert(entry.test.op->name);
    }
    return names;
  };
  EXPECT_EQ(ops_of(harness::Tier::quick, harness::Purpose::time),
            ops_of(harness::Tier::full, harness::Purpose::check));
}

TEST(PerfSuite, TheHeadlineCasesKeepTheirLabels) {
  const harness::Selection selection = harness::select_cases(
      {.suite = "bert_int8", .filters = {"headline"}}, harness::Tier::full, harness::Purpose::time);
  // Two kinds of four products at four sizes, two attentions, eleven functions, three encoders as
  // calls and six fused ones.
  EXPECT_EQ(selection.cases.size(), 32 + 2 + 11 + 3 + 6);
}

}  // namespace
}  // namespace cuinfer::perf
