#include "perf/sampler.h"

#include <gtest/gtest.h>

#include "conformance/core/errors.h"

namespace cuinfer::perf {
namespace {

// Time passes only when a test says so.
class ScriptedStopwatch : public Stopwatch {
 public:
  std::string method() const override { return "scripted"; }
  Work record(const Work& work) override { return work; }
  void queue_copy(std::byte*, const std::byte*, int64_t) override {}

  double seconds(const Work& work) override {
    const double start = now;
    log += "[";
    work();
    log += "]";
    return now - start;
  }

  double now = 0;
  std::string log;
};

TEST(Sampler, GivesTheMicrosecondsOfOneCall) {
  ScriptedStopwatch stopwatch;
  const Sampler sampler(stopwatch, {}, [&] { stopwatch.now += 1; });
  const Recording recordings[] = {sampler.record([&](int64_t) { stopwatch.now += 30e-6; }),
                                  sampler.record([&](int64_t) { stopwatch.now += 0.02; })};
  EXPECT_EQ(recordings[0].calls, 34);
  EXPECT_TRUE(recordings[0].lead_in);
  EXPECT_EQ(recordings[1].calls, 1);
  EXPECT_FALSE(recordings[1].lead_in);

  const std::vector<Samples> samples = sampler.sample(recordings, 4);
  ASSERT_EQ(samples.size(), 2);
  EXPECT_EQ(samples[0].size(), 4);
  EXPECT_NEAR(median(samples[0]), 30, 1e-3);
  EXPECT_NEAR(median(samples[1]), 20000, 1e-3);
}

TEST(Sampler, ResetsBetweenTheLeadInAndTheTimedPass) {
  ScriptedStopwatch stopwatch;
  const Sampler sampler(stopwatch, {.copies = 3, .single_pass = true},
                        [&] { stopwatch.log += "R"; });
  const Recording recording =
      sampler.record([&](int64_t copy) { stopwatch.log += std::to_string(copy); });
  stopwatch.log.clear();
  sampler.sample({&recording, 1}, 2);
  EXPECT_EQ(stopwatch.log, "012R[012]012R[012]");
}

TEST(Sampler, ACardThatSlowsDownFavoursNoContender) {
  ScriptedStopwatch stopwatch;
  double call_seconds = 2e-3;
  const Contender same = [&](int64_t) { stopwatch.now += call_seconds += 1e-4; };
  const Sampler sampler(stopwatch);
  const Recording recordings[] = {sampler.record(same), sampler.record(same)};
  const std::vector<Samples> samples = sampler.sample(recordings, 8);
  EXPECT_GT(samples[0].back(), 2 * samples[0].front());
  EXPECT_NEAR(median(samples[0]), median(samples[1]), 1e-6);
}

TEST(Sampler, PassesAFaultOnAndCanBeUsedAgain) {
  ScriptedStopwatch stopwatch;
  const Sampler sampler(stopwatch);
  const Recording broken{.launch = [] { throw harness::DeviceLost("illegal address"); }};
  EXPECT_THROW(sampler.sample({&broken, 1}, 2), harness::DeviceLost);

  const Recording sound{.launch = [&] { stopwatch.now += 0.5; }};
  EXPECT_EQ(sampler.sample({&sound, 1}, 2)[0], (Samples{5e5, 5e5}));
}

}  // namespace
}  // namespace cuinfer::perf
