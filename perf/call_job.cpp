// Times one API call on each wanted implementation, build and peer, and judges what its graph
// wrote.
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "conformance/core/common_params.h"
#include "conformance/core/judge.h"
#include "conformance/core/placement.h"
#include "conformance/core/run_case.h"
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

// A build's call on each copy of the tensors.
struct BoundCalls {
  const harness::Library& library;
  std::vector<harness::Call> calls;
  harness::Call stages;  // on the last copy, which is the one that is judged; may be empty
};

// An implementation that took the case. That of the other build, if any, comes last.
struct Entrant {
  std::string name;
  bool chosen = false;
  Contender contender;
  std::shared_ptr<const BoundCalls> bound;
};

// What the entrant's last call wrote, with the stages by which that is judged.
harness::Tensors collect_outputs(Bench& bench, const TensorCopies& copies, const Entrant& entrant) {
  if (const auto& [library, calls, stages] = *entrant.bound; stages) {
    const Forcing forcing(library, entrant.name);
    make_call(library, stages);
  }
  bench.finish();
  return copies.download_outputs();
}

class CallJob : public Job {
 public:
  CallJob(const harness::SuiteCase& entry, const JobOptions& options,
          const reports::CaseResult& header, std::unique_ptr<harness::Problem> problem)
      : Job(entry, options, header, demand_of(problem->plan())),
        problem_(std::move(problem)),
        plan_(problem_->plan()),
        common_(harness::common_args(entry.test.args)) {}

  void prepare() override {
    inputs_ = harness::prepare_inputs(entry_.test, *problem_, plan_, options_.seed);
  }

  void run(Bench& bench) override {
    bench.wall.turn_to("copies");
    size_workspaces(bench);
    const Rotation rotation =
        options_.once ? Rotation{} : plan_rotation(footprint_of(plan_), cold(), bench.cache_bytes);
    const TensorCopies copies(*bench.device, *bench.stopwatch, plan_, inputs_, rotation.copies,
                              cold(), common_.misalign);

    bench.wall.turn_to("first calls");
    std::optional<Entrant> other;
    try_other(bench, [&] {
      other = enter(bench, copies, bind(*bench.other, copies), options_.implementation);
    });
    std::vector<Entrant> entrants = enter_implementations(bench, copies);
    results_.resize(entrants.size(), results_[0]);
    for (size_t i = 0; i < entrants.size(); ++i) {
      results_[i].runs = {{.implementation = entrants[i].name, .chosen = entrants[i].chosen}};
    }
    if (other) entrants.push_back(*other);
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
    if (other_timing_) fail_for_other(harness::describe_wrong(judgement.results.back()));
    inputs_.clear();
    outputs_.clear();
  }

 private:
  // Both builds get the larger of the workspaces that they ask for.
  void size_workspaces(Bench& bench) {
    harness::Plan others = plan_;
    try_other(bench, [&] { problem_->size_workspaces(*bench.other, others); });
    problem_->size_workspaces(*bench.device, plan_);
    for (size_t i = 0; i < plan_.tensors.size(); ++i) {
      const harness::TensorSpec& other = others.tensors[i];
      harness::TensorSpec& own = plan_.tensors[i];
      if (!other.absent && (own.absent || other.span_bytes() > own.span_bytes())) own = other;
    }
  }

  std::shared_ptr<const BoundCalls> bind(harness::Device& device,
                                         const TensorCopies& copies) const {
    std::vector<harness::Call> calls(copies.count());
    for (int64_t copy = 0; copy < copies.count(); ++copy) {
      calls[copy] = problem_->bind(device, copies.pointers(copy));
    }
    return std::make_shared<BoundCalls>(
        BoundCalls{device.library(), std::move(calls),
                   problem_->bind_stages(device, copies.pointers(copies.count() - 1))});
  }

  // Makes the call once, which also loads its kernels.
  Entrant enter(Bench& bench, const TensorCopies& copies,
                const std::shared_ptr<const BoundCalls>& bound, const std::string& forced) {
    const Contender contender = [bound, forced](int64_t copy) {
      const Forcing forcing(bound->library, forced);
      make_call(bound->library, bound->calls[copy]);
    };
    if (options_.once) {
      copies.poison();
      copies.queue_restore();
    }
    contender(0);
    Entrant entrant{bound->library.last_implementation(), forced.empty(), contender, bound};
    bench.finish();
    if (options_.once) outputs_.push_back(collect_outputs(bench, copies, entrant));
    return entrant;
  }

  std::vector<Entrant> enter_implementations(Bench& bench, const TensorCopies& copies) {
    const auto bound = bind(*bench.device, copies);
    const bool all = options_.implementation == kAllImplementations;
    std::vector entrants = {enter(bench, copies, bound, all ? "" : options_.implementation)};
    if (!all) return entrants;
    for (const harness::Implementation& other : bound->library.implementations(plan_.function)) {
      if (!other.runs_here || other.name == entrants[0].name) continue;
      try {
        entrants.push_back(enter(bench, copies, bound, other.name));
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
    std::vector<Contender> contenders(entrants.size());
    std::ranges::transform(entrants, contenders.begin(), &Entrant::contender);
    std::vector<Recording> recordings = record(sampler, contenders);

    std::vector<TriedPeer> peers;
    if (options_.peers) {
      bench.wall.turn_to("peers' set-up");
      peers = try_peers(bench, {entry_.test, *problem_, plan_, inputs_, copies}, sampler);
      for (const TriedPeer& peer : peers) recordings.push_back(peer.recording);
      bench.wall.turn_to("timing");
    }

    const std::vector<Samples> samples = sampler.sample(recordings, options_.rounds);
    std::vector<reports::PeerTiming> peer_timings = peers_timed_ahead(bench);
    for (size_t i = 0; i < peers.size(); ++i) {
      peer_timings.push_back({peers[i].name, median(samples[entrants.size() + i])});
    }
    for (size_t i = 0; i < results_.size(); ++i) {
      results_[i].timing = timing(bench, entrants[i].name, samples[i]);
      results_[i].timing->peers = peer_timings;
    }
    if (entrants.size() > results_.size()) {
      other_timing_ = timing(bench, entrants.back().name, samples[results_.size()]);
    }

    bench.wall.turn_to("copies");
    for (size_t i = 0; i < entrants.size(); ++i) {
      copies.poison();
      sampler.replay(recordings[i]);
      outputs_.push_back(collect_outputs(bench, copies, entrants[i]));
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
