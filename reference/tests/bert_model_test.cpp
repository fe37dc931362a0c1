#include <cuinfer_reference/bert_model.h>

#include <cmath>

#include <gtest/gtest.h>

namespace cuinfer::reference {
namespace {

// Width 2 with one head. Tokens 0 and 1 are normalised to (1, -1) and (-1, 1). Query, key, value
// and the projection are the identity; the feed-forward part adds GELU(x[0] + 1) to x[1].
BertModel two_token_model() {
  const BertNorm plain{{1, 1}, {0, 0}};
  return {.hidden = 2,
          .heads = 1,
          .features = 1,
          .token_embeddings = {3, 0, 0, 1},
          .position_embeddings = {0, 0, 0, 2},
          .embedding_norm = plain,
          .layers = {{.qkv = {{1, 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1}, {0, 0, 0, 0, 0, 0}},
                      .projection = {{1, 0, 0, 1}, {0, 0}},
                      .attention_norm = plain,
                      .up = {{1, 0}, {1}},
                      .down = {{0, 1}, {0, 0}},
                      .output_norm = {{2, 3}, {10, 20}}}}};
}

TEST(BertModel, MatchesAWorkedExample) {
  const BertSentence sentences[] = {{.tokens = {0, 1}}};
  const BertTrace trace = run_bert(two_token_model(), sentences);
  EXPECT_EQ(trace.states.at(0), (std::vector<float>{1, -1, -1, 1}));
  const BertRanges& range = trace.ranges.at(0);
  const double logit = std::sqrt(2.0);
  EXPECT_NEAR(range.logits, logit, 1e-6);
  EXPECT_NEAR(range.probabilities, 1 / (1 + std::exp(-2 * logit)), 1e-6);
  EXPECT_NEAR(range.context, std::tanh(logit), 1e-6);
  EXPECT_NEAR(range.up, 1, 1e-6);  // before its bias
  EXPECT_NEAR(range.gelu, 1.9544997, 1e-6);
  const float expected[] = {12, 17, 8, 23};
  for (int i = 0; i < 4; ++i) EXPECT_NEAR(trace.states.at(1).at(i), expected[i], 1e-4);
}

TEST(BertModel, FollowsEpsilonAndTheFormOfGelu) {
  const BertSentence sentences[] = {{.tokens = {0}}};
  BertModel model = two_token_model();
  model.tanh_gelu = true;
  EXPECT_NEAR(run_bert(model, sentences).ranges[0].gelu, 1.9545977, 1e-6);
  model.epsilon = 4;  // the variance is 2.25
  EXPECT_NEAR(run_bert(model, sentences).states[0][0], 0.6, 1e-6);
}

TEST(BertModel, SentencesDoNotAttendToEachOther) {
  const BertSentence sentences[] = {{.tokens = {0}}, {.tokens = {1}}};
  const BertRanges range = run_bert(two_token_model(), sentences).ranges.at(0);
  EXPECT_EQ(range.probabilities, 1);
  EXPECT_NEAR(range.context, 1, 1e-6);
}

TEST(BertModel, AddsEachTokensSegment) {
  BertModel model = two_token_model();
  model.segment_embeddings = {0, 5, 9, 0};
  const BertSentence sentences[] = {{.tokens = {0, 1}, .segments = {0, 1}}, {.tokens = {0}}};
  // The sums are (3, 5), (9, 3) and (3, 5).
  EXPECT_EQ(run_bert(model, sentences).states[0], (std::vector<float>{-1, 1, 1, -1, -1, 1}));
}

TEST(BertModel, ShowsTheSumsBeforeEachNorm) {
  const BertSentence sentences[] = {{.tokens = {0}}};
  std::vector<float> seen;
  run_bert(two_token_model(), sentences, [&](size_t /*layer*/, const BertActivations& layer) {
    for (const auto tensor : {layer.input.values, layer.input.inverse_deviations, layer.context,
                              layer.middle.values, layer.features, layer.output.values}) {
      seen.insert(seen.end(), tensor.begin(), tensor.end());
    }
  });
  const std::vector<double> expected = {3, 0, 1 / 1.5, 1, -1, 2, -2, 1.9544997, 1, 0.9544997};
  ASSERT_EQ(seen.size(), expected.size());
  for (size_t i = 0; i < seen.size(); ++i) EXPECT_NEAR(seen[i], expected[i], 1e-6) << i;
}

TEST(BertModel, AHeadScoresEachToken) {
  const BertDense head{{1, 0, 0, 1, 1, 1}, {0, 10, 20}};
  EXPECT_EQ(run_head(head, std::vector<float>{1, 2, 3, 4}),
            (std::vector<float>{1, 12, 23, 3, 14, 27}));
}

}  // namespace
}  // namespace cuinfer::reference
