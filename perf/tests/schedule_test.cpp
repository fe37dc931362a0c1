#include "perf/schedule.h"

#include <gtest/gtest.h>

namespace cuinfer::perf {
namespace {

constexpr int64_t kMiB = 1 << 20;
constexpr int64_t kL2 = 50 * kMiB;

TEST(Rotation, AWarmCallKeepsItsBuffers) {
  const Rotation rotation = plan_rotation({kMiB, kMiB, 0}, false, kL2);
  EXPECT_EQ(rotation.copies, 1);
  EXPECT_FALSE(rotation.single_pass);
}

TEST(Rotation, NoColdCopyComesRoundWhileItCouldBeCached) {
  for (int64_t bytes = 100; bytes < 8192 * kMiB; bytes *= 3) {
    const Rotation rotation = plan_rotation({bytes, bytes, 0}, true, kL2);
    EXPECT_GE(rotation.copies, 2) << bytes;
    EXPECT_LE(rotation.copies, kMostCalls) << bytes;
    EXPECT_TRUE(rotation.single_pass || rotation.copies * bytes >= 4 * kL2) << bytes;
  }
  EXPECT_EQ(plan_rotation({10 * kMiB, 10 * kMiB, 0}, true, kL2).copies, 20);
}

TEST(Rotation, ATableThatIsHardlyReadDoesNotCountAsTraffic) {
  const Rotation rotation = plan_rotation({kMiB, 100 * kMiB, 0}, true, kL2);
  EXPECT_TRUE(rotation.single_pass);
  EXPECT_EQ(rotation.copies, 16);
}

TEST(Rotation, AnOverwrittenInputServesOneCallOfASample) {
  const Rotation cold = plan_rotation({150 * kMiB, 150 * kMiB, 75 * kMiB}, true, kL2);
  EXPECT_EQ(cold.copies, 11);
  EXPECT_EQ(calls_per_sample(cold, 1e-6, kSampleSeconds), cold.copies);

  const Rotation warm = plan_rotation({2 * kMiB, 2 * kMiB, kMiB}, false, kL2);
  EXPECT_EQ(warm.copies, 25);  // half of the cache
  EXPECT_TRUE(warm.single_pass);
}

TEST(CallsPerSample, AreWholePassesWithinTheLimit) {
  EXPECT_EQ(calls_per_sample({.copies = 3}, 0.3e-3, 1e-3), 12);
  EXPECT_EQ(calls_per_sample({.copies = 1}, 0.02, 1e-3), 1);
  EXPECT_EQ(calls_per_sample({.copies = 100}, 1e-6, 1e-3), 200);
  EXPECT_EQ(calls_per_sample({.copies = 1}, 0, 1e-3), kMostCalls);
}

TEST(SampleOrder, TurnsRoundEachRound) {
  EXPECT_EQ(sample_order(3, 2), (std::vector{0, 1, 2, 2, 1, 0}));
}

TEST(Median, IgnoresAnOutlier) {
  EXPECT_EQ(median(std::vector{7.0}), 7);
  EXPECT_EQ(median(std::vector{900.0, 1.0, 2.0}), 2);
  EXPECT_EQ(median(std::vector{4.0, 900.0, 1.0, 2.0}), 3);
}

}  // namespace
}  // namespace cuinfer::perf
