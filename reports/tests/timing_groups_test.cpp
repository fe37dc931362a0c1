#include "reports/timing_groups.h"

#include <gtest/gtest.h>

#include "reports/tests/samples.h"

namespace cuinfer::reports {
namespace {

CaseResult timed_case(const std::string& label, Timing timing, State state = State::passed) {
  CaseResult result = sample_case("gemm", state);
  result.label = label;
  result.timing = std::move(timing);
  return result;
}

TEST(TimingGroups, TakesGeometricMeansOfPassedCasesByLabel) {
  const auto groups = timing_groups(on_gpu(
      {timed_case("plain", {.microseconds = 2, .ceiling_share = 0.2, .peers = {{"peer", 8}}}),
       timed_case("", {.microseconds = 5, .peers = {{"refused", 0}}}),
       timed_case("plain", {.microseconds = 32, .ceiling_share = 0.8, .peers = {{"peer", 32}}}),
       timed_case("plain", {.microseconds = 8}),
       timed_case("plain", {.microseconds = 0.01, .peers = {{"peer", 9}}}, State::failed)}));

  ASSERT_EQ(groups.size(), 2U);
  EXPECT_EQ(groups[0].cases, 3);
  EXPECT_NEAR(groups[0].microseconds, 8, 1e-12);
  EXPECT_NEAR(groups[0].ceiling_share, 0.4, 1e-12);
  const PeerMean& peer = groups[0].peers.at(0);
  EXPECT_EQ(peer.cases, 2);
  EXPECT_NEAR(peer.speedup, 2, 1e-12);
  EXPECT_EQ(peer.lowest, 1);
  EXPECT_EQ(peer.highest, 4);
  EXPECT_EQ(groups[1].name, "gemm");
  EXPECT_TRUE(groups[1].peers.empty());
}

}  // namespace
}  // namespace cuinfer::reports
