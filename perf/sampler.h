// Takes interleaved samples of several contenders, through Google Benchmark.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "perf/schedule.h"
#include "perf/stopwatch.h"

namespace cuinfer::perf {

// Queues one call on the given copy of the tensors.
using Contender = std::function<void(int64_t copy)>;

// Back-to-back calls of one contender, which take one sample to run.
struct Recording {
  Work launch;
  int64_t calls = 1;
  bool lead_in = false;
};

// Microseconds a call.
using Samples = std::vector<double>;

class Sampler {
 public:
  // `reset` is queued, untimed, before each sample: it restores inputs and empties the cache.
  explicit Sampler(Stopwatch& stopwatch, Rotation rotation = {}, Work reset = [] {});

  // The contender must have run once, so that its kernels are loaded.
  Recording record(const Contender& contender, double sample_seconds = kSampleSeconds) const;
  // `rounds` samples of each recording.
  std::vector<Samples> sample(std::span<const Recording> recordings, int rounds) const;
  // Queues what a sample runs, on fresh inputs, so that its result can be checked.
  void replay(const Recording& recording) const;

 private:
  double seconds(const Recording& recording) const;

  Stopwatch* stopwatch_;
  Rotation rotation_;
  Work reset_;
};

}  // namespace cuinfer::perf
