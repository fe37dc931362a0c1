// Times the CPU reference, error bounds included. Nothing is checked: there is nothing to check it
// by.
#include <utility>

#include "conformance/core/chain.h"
#include "conformance/core/placement.h"
#include "perf/job.h"

namespace cuinfer::perf {
namespace {

struct ReferenceCall {
  std::unique_ptr<harness::Problem> problem;
  int64_t rows = 0;
  harness::Tensors inputs;
};

class ReferenceJob : public Job {
 public:
  ReferenceJob(const harness::SuiteCase& entry, const JobOptions& options,
               const reports::CaseResult& header, Demand demand, std::vector<harness::Case> steps)
      : Job(entry, options, header, std::move(demand)), steps_(std::move(steps)) {
    options_.cache = "warm";
  }

  // The steps of a chain each get inputs of their own.
  void prepare() override {
    for (const harness::Case& step : steps_) {
      ReferenceCall& call = calls_.emplace_back(ReferenceCall{step.op->problem(step.args)});
      const harness::Plan plan = call.problem->plan();
      if (plan.is_staged()) {
        return abandon(reports::State::skipped,
                       "its reference works from the library's own stages: nothing to time");
      }
      call.rows = plan.rows;
      call.inputs = harness::make_inputs(plan);
      call.problem->fill(call.inputs, seed() + calls_.size() - 1);
      call.problem->calibrate(call.inputs);
      results_[0].rows += plan.rows;
    }
  }

  void run(Bench& bench) override {
    const Contender contender = [this](int64_t) {
      for (const ReferenceCall& call : calls_) {
        call.problem->expect(call.inputs, {0, call.rows},
                             [](int, int64_t, std::span<const harness::Bounded>) {});
      }
    };
    bench.wall.turn_to("timing");
    if (options_.once) {
      contender(0);
    } else {
      const Sampler sampler(*bench.stopwatch);
      const Recording recording = sampler.record(contender);
      results_[0].timing =
          timing(bench, "reference", sampler.sample({&recording, 1}, options_.rounds)[0]);
    }
    results_[0].state = reports::State::passed;
    calls_.clear();
  }

 private:
  std::vector<harness::Case> steps_;
  std::vector<ReferenceCall> calls_;
};

}  // namespace

std::unique_ptr<Job> make_reference_job(const harness::SuiteCase& entry, const JobOptions& options,
                                        const reports::CaseResult& header) {
  const harness::Case& test = entry.test;
  if (!test.op->chain) {
    return std::make_unique<ReferenceJob>(
        entry, options, header, demand_of(test.op->problem(test.args)->plan()), std::vector{test});
  }
  const harness::Chain chain = test.op->chain(test.args);
  std::vector<harness::Case> steps;
  steps.reserve(chain.steps.size());
  for (const harness::Step& step : chain.steps) steps.push_back(step.whole);
  return std::make_unique<ReferenceJob>(entry, options, header, demand_of(chain), std::move(steps));
}

}  // namespace cuinfer::perf
