// Times one API call on each wanted implementation and peer, and judges what its graph wrote.
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "conformance/core/common_params.h"
#include "conformance/core/judge.h"
#include "conformance/core/placement.h"
#include "perf/job.h"
#include "perf/peer_trial.h"
#include "perf/tensor_copies.h"

namespace cuinfer::perf {
namespace {

using reports::State;

// Of one core, for the reference on a sample of rows.
constexpr double kReferenceSeconds = 0.1;

// Forces an implementation for as long as it lives.
class Forcing {
 public:
  Forcing(const harness::Library& library, const std::string& name) : library_(library) {
    library_.force(name);
  }
  Forcing(const Forcing&) = delete;
  Forcing& operator=(const Forcing&) = delete;
  ~Forcing() { library_.force({}); }

 private:
  const harness::Library& library_;
};

// An implementation that took the case.
struct Entrant {
  std::string name;
  bool chosen = false;
  Contender contender;
};

class CallJob : public Job {
 public:
  CallJob(const harness::SuiteCase& entry, const JobOptions& options,
          const reports::CaseResult& header, std::unique_ptr<harness::Problem> problem)
      : Job(entry, options, header, demand_of(problem->plan())),
        problem_(std::move(problem)),
        plan_(problem_->plan()),
        common_(harness::common_args(entry.test.args)) {}

  void prepare() override {
    inputs_ = harness::make_inputs(plan_);
    problem_->fill(inputs_, seed());
    problem_->calibrate(inputs_);
  }

  void run(Bench& bench) override {
    bench.wall.turn_to("copies");
    problem_->size_workspaces(*bench.device, plan_);
    const Rotation rotation =
        options_.once ? Rotation{} : plan_rotation(footprint_of(plan_), cold(), bench.cache_bytes);
    const TensorCopies copies(*bench.device, *bench.stopwatch, plan_, inputs_, rotation.copies,
                              cold(), common_.misalign);
    std::vector<harness::Call> calls(rotation.copies);
    for (int64_t copy = 0; copy < rotation.copies; ++copy) {
      calls[copy] = problem_->bind(*bench.device, copies.pointers(copy));
    }

    bench.wall.turn_to("first calls");
    const std::vector<Entrant> entrants = enter_implementations(bench, copies, calls);
    results_.resize(entrants.size(), results_[0]);
    for (size_t i = 0; i < entrants.size(); ++i) {
      results_[i].runs = {{.implementation = entrants[i].name, .chosen = entrants[i].chosen}};
    }
    if (!options_.once) measure(bench, rotation, copies, entrants);
    bench.wall.turn_to("copies");
  }

  void judge() override {
    const harness::Sample sample = harness::affordable_rows(plan_, kReferenceSeconds, seed());
    harness::Judgement judgement = harness::judge(*problem_, plan_, inputs_, outputs_, sample);
    for (size_t i = 0; i < results_.size(); ++i) {
      reports::CaseResult& result = results_[i];
      reports::Run& run = result.runs[0];
      run.outputs = std::move(judgement.results[i]);
      run.message = harness::describe_wrong(run.outputs);
      run.passed = run.message.empty();
      result.rows = plan_.rows;
      result.rows_checked = judgement.rows_checked;
      const bool vacuous = !judgement.vacuity.empty() && !common_.dull;
      result.state = !run.passed ? State::failed : vacuous ? State::vacuous : State::passed;
      result.message = result.state == State::vacuous ? judgement.vacuity : run.message;
    }
    inputs_.clear();
    outputs_.clear();
  }

 private:
  // Calls each wanted implementation once, which also loads its kernels.
  std::vector<Entrant> enter_implementations(Bench& bench, const TensorCopies& copies,
                                             const std::vector<harness::Call>& calls) {
    const harness::Library& library = bench.device->library();
    std::vector<Entrant> entrants;
    const auto enter = [&](const std::string& forced) {
      const Contender contender = [&bench, &library, &calls, forced](int64_t copy) {
        const Forcing forcing(library, forced);
        bench.make(calls[copy]);
      };
      if (options_.once) {
        copies.poison();
        copies.queue_restore();
      }
      contender(0);
      const std::string name = library.last_implementation();
      bench.finish();
      if (options_.once) outputs_.push_back(copies.download_outputs());
      entrants.push_back({name, forced.empty(), contender});
    };

    const bool all = options_.implementation == kAllImplementations;
    enter(all ? "" : options_.implementation);
    if (!all) return entrants;
    for (const harness::Implementation& other : library.implementations(plan_.function)) {
      if (!other.runs_here || other.name == entrants[0].name) continue;
      try {
        enter(other.name);
      } catch (const CallRefused& refusal) {
        if (refusal.status == CUINFER_STATUS_NOT_SUPPORTED) continue;
        throw CallRefused(refusal.status, fmt::format("with {}, {}", other.name, refusal.what()));
      }
    }
    return entrants;
  }

  void measure(Bench& bench, const Rotation& rotation, const TensorCopies& copies,
               const std::vector<Entrant>& entrants) {
    const Work evict = cold() ? bench.eviction() : Work();
    const Sampler sampler(*bench.stopwatch, rotation, [&] {
      copies.queue_restore();
      if (evict) evict();
    });

    bench.wall.turn_to("timing");
    std::vector<Recording> recordings;
    recordings.reserve(entrants.size());
    for (const Entrant& entrant : entrants) recordings.push_back(sampler.record(entrant.contender));

    std::vector<TriedPeer> peers;
    if (options_.peers) {
      bench.wall.turn_to("peers' set-up");
      peers = try_peers(bench, {entry_.test, plan_, inputs_, copies}, sampler);
      for (const TriedPeer& peer : peers) recordings.push_back(peer.recording);
      bench.wall.turn_to("timing");
    }

    const std::vector<Samples> samples = sampler.sample(recordings, options_.rounds);
    std::vector<reports::PeerTiming> peer_timings = peers_timed_ahead(bench);
    for (size_t i = 0; i < peers.size(); ++i) {
      peer_timings.push_back({peers[i].name, median(samples[entrants.size() + i])});
    }
    for (size_t i = 0; i < entrants.size(); ++i) {
      results_[i].timing = timing(bench, entrants[i].name, samples[i]);
      results_[i].timing->peers = peer_timings;
    }

    bench.wall.turn_to("copies");
    for (size_t i = 0; i < entrants.size(); ++i) {
      copies.poison();
      sampler.replay(recordings[i]);
      bench.finish();
      outputs_.push_back(copies.download_outputs());
    }
  }

  std::unique_ptr<harness::Problem> problem_;
  harness::Plan plan_;
  harness::CommonArgs common_;
  harness::Tensors inputs_;
  std::vector<harness::Tensors> outputs_;  // of each entrant
};

}  // namespace

std::unique_ptr<Job> make_call_job(const harness::SuiteCase& entry, const JobOptions& options,
                                   const reports::CaseResult& header) {
  return std::make_unique<CallJob>(entry, options, header, entry.test.op->problem(entry.test.args));
}

}  // namespace cuinfer::perf
