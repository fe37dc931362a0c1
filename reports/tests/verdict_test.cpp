#include "reports/verdict.h"

#include <gtest/gtest.h>

#include <cmath>

#include "reports/junit.h"
#include "reports/tests/samples.h"

namespace cuinfer::reports {
namespace {

Results with_states(std::initializer_list<State> states) {
  Results results = on_gpu({});
  for (const State state : states) results.cases.push_back(sample_case("gemm", state));
  return results;
}

// A CI service that reads only the JUnit file must come to the same verdict.
int exit_code_of(const Results& results) {
  const Verdict verdict = verdict_of(results);
  const std::string xml = junit_xml({&results, 1});
  EXPECT_EQ(holds(xml, "<failure") || holds(xml, "<error"), verdict.outcome != Outcome::passed);
  return verdict.exit_code;
}

TEST(Verdict, PassesWithExcusedCasesAndCountsThem) {
  const Results results = with_states(
      {State::passed, State::passed, State::known_failure, State::unsupported, State::skipped});
  EXPECT_EQ(exit_code_of(results), 0);
  EXPECT_EQ(verdict_of(results).headline, "Passed on Test GPU");
  EXPECT_EQ(verdict_of(results).counts,
            "5 cases: 2 passed, 1 known failure, 1 unsupported, 1 skipped");
}

TEST(Verdict, FailsOnAFailedVacuousOrFlaggedCase) {
  EXPECT_EQ(exit_code_of(with_states({State::passed, State::failed})), 1);
  EXPECT_EQ(exit_code_of(with_states({State::passed, State::vacuous})), 1);
  Results strict = with_states({State::passed, State::skipped});
  strict.cases[1].counts_as_failure = true;
  EXPECT_EQ(exit_code_of(strict), 1);
  EXPECT_PRED2(holds, summary_text(strict), "counted as a failure: 1 case");
}

TEST(Verdict, NeverPassesARunThatJudgedNothing) {
  EXPECT_EQ(exit_code_of(with_states({})), 2);
  EXPECT_EQ(exit_code_of(with_states({State::skipped, State::missing, State::unsupported})), 2);
}

TEST(Verdict, NeverPassesARunThatStoppedEarly) {
  Results results = with_states({State::passed});
  results.not_run = 1200;
  EXPECT_EQ(exit_code_of(results), 3);
  EXPECT_EQ(verdict_of(results).counts, "1,201 cases: 1 passed, 1,200 not run");
  results.cases.push_back(wrong_case());
  EXPECT_EQ(exit_code_of(results), 1);
}

TEST(Verdict, NeverShowsAnEmulatedPassAsAGpuPass) {
  Results results = with_states({State::passed});
  results.machine.backend = "emulated";
  results.machine.implementations_not_run = {"gemm_sm90", "attention_sm90"};
  const std::string summary = summary_text(results);
  EXPECT_TRUE(summary.ends_with("Passed on the CPU emulator, not on a GPU\n")) << summary;
  EXPECT_PRED2(holds, summary, "could not run here: gemm_sm90, attention_sm90.");
  EXPECT_FALSE(holds(summary, "Test GPU"));
}

TEST(Verdict, DoesNotSayThatTheReferencePassed) {
  Results results = with_states({State::passed});
  results.machine.backend = "cpu";
  EXPECT_EQ(verdict_of(results).headline, "Timed on the CPU reference, not on a GPU");
  EXPECT_EQ(exit_code_of(results), 0);
}

TEST(Verdict, SaysWhatItDoesNotCover) {
  Results results = with_states({State::passed});
  results.cases[0].rows = 100;
  results.cases[0].rows_checked = 10;
  results.left_out_by_tier = 7;
  results.notes = {"A note."};
  const std::vector<std::string> caveats = {"Left out by the full tier: 7 cases.",
                                            "Checked on a sample of rows: 1 case.", "A note."};
  EXPECT_EQ(verdict_of(results).caveats, caveats);
}

TEST(Verdict, JudgesAModelByAgreementAndNotByDrift) {
  Results results = with_states({});
  results.model = {.name = "tiny", .layers = {{.name = "1", .judged = 9, .relative_error = 0.9}}};
  EXPECT_EQ(exit_code_of(results), 0);
  EXPECT_PRED2(holds, summary_text(results), "90.0% relative error after 1.");
  results.model->layers.push_back({.name = "2", .judged = 9, .wrong = 1});
  EXPECT_EQ(exit_code_of(results), 1);
  EXPECT_EQ(verdict_of(results).counts, "1 of 2 layers in agreement with the int8 reference");
}

TEST(Verdict, HoldsAModelToTheMinimumsThatItWasGiven) {
  Results results = with_states({});
  results.model = {
      .name = "tiny",
      .layers = {{.name = "1", .judged = 9, .mean_cosine = 0.99}},
      .tags = TagAgreement{.tokens = 200, .same = 198, .entities = 100, .same_entities = 97},
      .min_cosine = 0.99,
      .min_tags = 0.99,
      .min_entities = 0.97};
  EXPECT_EQ(exit_code_of(results), 0);
  EXPECT_PRED2(holds, summary_text(results), "198 of 200 tokens: 99.00%, which meets the minimum");
  EXPECT_TRUE(verdict_of(results).caveats.empty());
  for (const auto minimum :
       {&ModelResult::min_cosine, &ModelResult::min_tags, &ModelResult::min_entities}) {
    Results stricter = results;
    (*stricter.model).*minimum += 0.001;
    EXPECT_EQ(exit_code_of(stricter), 1);
    EXPECT_PRED2(holds, summary_text(stricter), "which misses the minimum");
  }
  // What was not measured meets no minimum.
  results.model->layers[0].mean_cosine = NAN;
  results.model->tags = TagAgreement{.tokens = 200, .same = 200};
  EXPECT_EQ(verdict_of(results).failures, 2);
}

Results mutated(bool second_is_caught) {
  Results results = with_states({State::passed, State::passed, State::passed});
  results.faults = {{"gemm", "no_bias", "The bias is skipped"}, {"gemm", "short_sum"}};
  results.cases[0].faults = {{"no_bias", false}, {"short_sum", second_is_caught}};
  results.cases[1].faults = {{"no_bias", true, "c: 3 wrong"}};
  results.cases[2].op = "softmax";  // its fault of the same name is another one
  results.cases[2].faults = {{"short_sum", true}};
  return results;
}

TEST(Verdict, FailsOnAFaultThatNoCaseOfItsOpCaught) {
  EXPECT_EQ(exit_code_of(mutated(true)), 0);
  EXPECT_PRED2(holds, summary_text(mutated(true)), "Caught 2 of 2 planted faults");
  Results results = mutated(false);
  EXPECT_EQ(exit_code_of(results), 1);
  EXPECT_PRED2(holds, summary_text(results), "Caught 1 of 2 planted faults");
  EXPECT_PRED2(holds, summary_text(results), "Survived: gemm short_sum, planted in 1 case");
  results.cases[0].faults.clear();
  EXPECT_EQ(exit_code_of(results), 1);
}

TEST(Verdict, LeavesAFaultOpenWhileOtherCasesMayCatchIt) {
  Results results = mutated(false);
  results.shard = {2, 4, "digest"};
  EXPECT_EQ(exit_code_of(results), 0);
  results.shard = {1, 1, "digest"};
  EXPECT_EQ(exit_code_of(results), 1);
  results.left_out_by_time = 1;
  EXPECT_EQ(exit_code_of(results), 0);
  results.not_run = 1;
  EXPECT_EQ(exit_code_of(results), 3);
}

Results compared(std::initializer_list<Change> changes) {
  Results results = on_gpu({});
  results.program = "perf";
  results.regression = {.kind = "baseline", .other = "old.json", .most_inconclusive = 0.25};
  for (const Change change : changes) {
    results.cases.push_back(sample_case("gemm", State::passed));
    results.cases.back().comparison = {.change = change, .ratio = 1.5};
  }
  return results;
}

TEST(Verdict, FailsOnASlowerOrMissingCase) {
  Results results = compared({Change::same, Change::faster});
  EXPECT_EQ(exit_code_of(results), 0);
  EXPECT_PRED2(holds, summary_text(results), "1 same, 1 faster, 0 slower, 0 inconclusive");
  results.regression->missing = {"gemm m=7"};
  EXPECT_EQ(exit_code_of(results), 1);
  EXPECT_PRED2(holds, summary_text(results), "gemm m=7");
  EXPECT_EQ(exit_code_of(compared({Change::slower, Change::inconclusive})), 1);
}

TEST(Verdict, AsksForARetryWhenTooLittleWasDecided) {
  using enum Change;
  EXPECT_EQ(exit_code_of(compared({same, same, same, inconclusive})), 0);
  Results results = compared({same, same, inconclusive});
  EXPECT_EQ(exit_code_of(results), 3);
  EXPECT_EQ(verdict_of(results).headline, "Inconclusive on Test GPU");
  for (CaseResult& result : results.cases) result.comparison.reset();
  EXPECT_EQ(exit_code_of(results), 3);
}

TEST(Verdict, SaysInTheHeadlineThatARunIsAPart) {
  Results results = with_states({State::passed, State::passed});
  EXPECT_EQ(why_partial(results), "");
  results.left_out_by_time = 5;
  results.shard = {2, 4, "digest"};
  EXPECT_EQ(exit_code_of(results), 0);
  EXPECT_EQ(verdict_of(results).headline,
            "Passed on Test GPU (shard 2 of 4): only 2 of 7 cases fitted the time budget");
  EXPECT_EQ(why_partial(results),
            "only 2 of 7 cases fitted the time budget, and it is only shard 2 of 4");
}

TEST(Verdict, ExcusesAShardForWhichNoCaseWasLeft) {
  Results results = with_states({});
  results.shard = {3, 4, "digest"};
  EXPECT_EQ(exit_code_of(results), 0);
  results.shard->index = 1;
  EXPECT_EQ(exit_code_of(results), 2);
}

TEST(Verdict, NamesTheExecutionChecksThatRanAndThoseThatDidNot) {
  Results results = with_states({State::passed});
  results.checks = {"graph", "threads"};
  results.cases[0].runs = {{.check = "graph", .passed = true}, {.check = "graph", .passed = true}};
  EXPECT_PRED2(holds, summary_text(results), "Execution checks: graph on 1 case.");
  EXPECT_PRED2(holds, summary_text(results), "but ran on no case: threads.");
}

TEST(Verdict, KeepsASuitesTextFromDrivingTheTerminal) {
  Results results = with_states({State::failed});
  results.notes = {"a\x1b[2J\r\nPassed\xc2\x9b é"};
  EXPECT_PRED2(holds, summary_text(results), R"(a\x1B[2J\x0D\x0APassed\xC2\x9B é)");
}

}  // namespace
}  // namespace cuinfer::reports
