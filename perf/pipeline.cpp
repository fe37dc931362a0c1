#include "perf/pipeline.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <future>
#include <new>

#include "conformance/core/errors.h"
#include "conformance/core/text.h"

namespace cuinfer::perf {
namespace {

using reports::State;

// Runs a stage, and turns what can go wrong with one case into that case's state.
void run_stage(Job& job, const std::function<void()>& stage) {
  if (job.abandoned()) return;
  const auto start = std::chrono::steady_clock::now();
  try {
    stage();
  } catch (const harness::MissingSymbol& error) {
    job.abandon(State::missing, fmt::format("the library has no {}", error.what()));
  } catch (const CallRefused& error) {
    const bool unsupported = error.status == CUINFER_STATUS_NOT_SUPPORTED;
    job.abandon(unsupported ? State::unsupported : State::failed, error.what());
  } catch (const CaptureFailed& error) {
    job.abandon(State::failed, fmt::format("the call {}", error.what()));
  } catch (const harness::OutOfMemory& error) {
    job.abandon(State::skipped, error.what());
  } catch (const std::bad_alloc&) {
    job.abandon(State::skipped, fmt::format("it needs {} of host memory",
                                            harness::format_bytes(job.demand().host_bytes)));
  }
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  for (reports::CaseResult& result : job.results()) result.seconds += spent.count();
}

class Pipeline {
 public:
  Pipeline(std::vector<std::unique_ptr<Job>> jobs, Bench& bench, const PipelineLimits& limits,
           const std::function<void(Job&)>& report)
      : jobs_(std::move(jobs)),
        stages_(jobs_.size()),
        bench_(bench),
        limits_(limits),
        report_(report) {}

  int64_t run() {
    while (timed_ < jobs_.size() && time_next()) {
      while (reported_ < timed_ && is_done(stages_[reported_])) report_next();
    }
    while (reported_ < timed_) report_next();
    return static_cast<int64_t>(jobs_.size() - timed_);
  }

 private:
  static bool is_done(const std::future<void>& stage) {
    return stage.wait_for(std::chrono::seconds(0)) != std::future_status::timeout;
  }

  std::future<void> start_host_stage(Job& job, void (Job::*stage)()) const {
    const bool aside = limits_.jobs > 1;
    return std::async(aside ? std::launch::async : std::launch::deferred, [&job, stage, aside] {
      // The main thread must get a core at once, or the GPU would idle inside a sample.
      if (aside) setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, 0) + 5);
      run_stage(job, [&] { (job.*stage)(); });
    });
  }

  void prepare_ahead() {
    for (; started_ < jobs_.size(); ++started_) {
      Job& job = *jobs_[started_];
      const auto holding = static_cast<int>(started_ - reported_);
      const bool fits = held_bytes_ + job.demand().host_bytes <= limits_.host_bytes;
      if (holding > 0 && (holding >= limits_.jobs || !fits)) return;
      held_bytes_ += job.demand().host_bytes;
      stages_[started_] = start_host_stage(job, &Job::prepare);
    }
  }

  // False if the run cannot go on.
  bool time_next() {
    for (prepare_ahead(); started_ == timed_; prepare_ahead()) report_next();
    Job& job = *jobs_[timed_];
    bench_.wall.turn_to("inputs");
    stages_[timed_].get();

    bool usable = true;
    try {
      run_stage(job, [&] { job.run(bench_); });
    } catch (const harness::DeviceLost& error) {
      job.abandon(State::failed, fmt::format("a fault on the device: {}", error.what()));
      bench_.note("The run stopped at a fault that left the device unusable.");
      usable = false;
    } catch (const harness::MachineError& error) {
      bench_.note(fmt::format("The run stopped at a fault of the machine: {}.", error.what()));
      return false;
    }
    stages_[timed_++] = start_host_stage(job, &Job::judge);
    return usable;
  }

  void report_next() {
    bench_.wall.turn_to("checks");
    stages_[reported_].get();
    const std::unique_ptr<Job> job = std::move(jobs_[reported_++]);
    held_bytes_ -= job->demand().host_bytes;
    report_(*job);
  }

  // A future waits for its thread when it is destroyed, so these must go before the jobs do.
  std::vector<std::unique_ptr<Job>> jobs_;
  std::vector<std::future<void>> stages_;
  Bench& bench_;
  PipelineLimits limits_;
  const std::function<void(Job&)>& report_;
  // Counts of jobs: reported_ <= timed_ <= started_.
  size_t reported_ = 0;
  size_t timed_ = 0;
  size_t started_ = 0;
  int64_t held_bytes_ = 0;
};

}  // namespace

int64_t run_jobs(std::vector<std::unique_ptr<Job>> jobs, Bench& bench, const PipelineLimits& limits,
                 const std::function<void(Job&)>& report) {
  return Pipeline(std::move(jobs), bench, limits, report).run();
}

}  // namespace cuinfer::perf
