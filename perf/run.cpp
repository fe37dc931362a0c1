#include "perf/run.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <optional>
#include <set>

#include "conformance/cli/session.h"
#include "conformance/core/errors.h"
#include "conformance/core/parallel.h"
#include "perf/ceilings.h"
#include "perf/pipeline.h"
#include "perf/table.h"
#include "reports/verdict.h"
#include "reports/wording.h"

namespace cuinfer::perf {
namespace {

using harness::UsageError;
using reports::State;
using Jobs = std::vector<std::unique_ptr<Job>>;

constexpr int kMostSamples = 10000;
// The emulator has no cache. This much makes its small cases rotate as a GPU's large ones do.
constexpr int64_t kEmulatedCacheBytes = 16 << 10;
// First touches of host memory are slow in a virtual machine, so little is held and it is reused.
constexpr int64_t kHostBytesAhead = int64_t{3} << 30;

void print(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

// Settles the back end, and refuses flags that it cannot honour.
void resolve(Flags& flags) {
  std::string& backend = flags.select.backend.name;
  const bool has_library = !flags.select.backend.library.empty();
  if (backend.empty()) backend = harness::gpu_present() || has_library ? "cuda" : "cpu";

  if (!flags.cache.empty() && flags.cache != "warm" && flags.cache != "cold") {
    throw UsageError(fmt::format("--cache is warm or cold, not '{}'", flags.cache));
  }
  if (flags.samples > kMostSamples) {
    throw UsageError(fmt::format("--samples is at most {}", kMostSamples));
  }
  flags.samples += flags.samples % 2;
  if (flags.once && flags.peers) throw UsageError("--once times nothing, so it has no --peers");
  if (backend != "cpu") return;
  const auto refuse = [](bool given, const char* flag) {
    if (!given) return;
    throw UsageError(fmt::format("{} needs a GPU: the cpu back end times the reference", flag));
  };
  refuse(has_library, "--library");
  refuse(!flags.select.implementation.empty(), "--impl");
  refuse(flags.cache == "cold", "--cache cold");
  refuse(flags.select.backend.device != 0, "--device");
}

class Run {
 public:
  Run(const Flags& flags, harness::Selection selection, harness::Session& session)
      : flags_(flags),
        selection_(std::move(selection)),
        session_(session),
        results_(session.results()),
        on_gpu_(flags.select.backend.name == "cuda"),
        table_(flags.peers && on_gpu_) {}

  int execute() {
    open_backend();
    session_.record(selection_);
    Jobs jobs;
    for (const harness::SuiteCase& entry : selection_.cases) {
      jobs.push_back(make_job(entry, job_options()));
    }
    introduce();
    if (on_gpu_ && !flags_.once) {
      if (flags_.peers) time_peers_ahead();
      measure_ceilings(jobs);
    }

    print(table_.header());
    results_.not_run = run_jobs(std::move(jobs), bench_, limits(), [&](Job& job) { report(job); });
    bench_.wall.turn_to("reports");
    results_.notes.insert(results_.notes.end(), bench_.notes.begin(), bench_.notes.end());
    print(groups_text(results_));
    const int exit_code = session_.finish();
    print("\n" + reports::summary_text(results_) + wall_time_text(bench_.wall.activities()));
    return exit_code;
  }

 private:
  bool times_all() const { return flags_.select.implementation == kAllImplementations; }
  std::string forced() const { return times_all() ? "" : flags_.select.implementation; }

  void open_backend() {
    if (flags_.select.backend.name == "cpu") {
      results_.machine = harness::describe_host();
      results_.machine.backend = "cpu";
      bench_.stopwatch = make_host_stopwatch();
      return;
    }
    backend_.emplace(flags_.select.backend);
    results_.machine = backend_->machine();
    results_.machine.implementations_not_run =
        harness::survey_implementations(backend_->library(), selection_, forced());
    harness::keep_cases_of(forced(), backend_->library(), selection_);
    device_ = backend_->make_device();
    bench_.device = device_.get();
    bench_.cache_bytes = on_gpu_ ? results_.machine.l2_bytes : kEmulatedCacheBytes;
    bench_.stopwatch = on_gpu_ ? make_graph_stopwatch(device_->stream()) : make_host_stopwatch();
    if (on_gpu_) {
      bench_.peers = make_peers({device_.get(), flags_.select.backend.device, flags_.samples});
    }
  }

  void introduce() {
    const reports::Machine& machine = results_.machine;
    print(fmt::format("{}{} on {}\n", reports::counted(std::ssize(selection_.cases), "case"),
                      selection_.suite.empty() ? "" : " of " + selection_.suite,
                      on_gpu_ ? machine.card : machine.cpu));
    if (!backend_) {
      bench_.note(
          "No GPU was used. These are times of the CPU reference, error bounds included, and "
          "nothing was checked: a reference is not compared with itself.");
    } else if (!on_gpu_) {
      bench_.note("These are times of the CPU emulator. They say nothing about a GPU.");
    }
    if (flags_.peers && !on_gpu_) bench_.note("No peer was timed: the peers need a GPU.");
    if (times_all()) bench_.note("The first row of each case is the library's own choice.");
    if (flags_.once) bench_.note("Each call was made once, and nothing was timed.");
    for (const std::string& note : bench_.notes) print(note + "\n");
  }

  JobOptions job_options() const {
    return {.implementation = flags_.select.implementation,
            .cache = flags_.cache,
            .seed = flags_.select.seed,
            .rounds = flags_.samples,
            .peers = flags_.peers,
            .once = flags_.once};
  }

  std::unique_ptr<Job> make_job(const harness::SuiteCase& entry, const JobOptions& options) const {
    reports::CaseResult header = session_.begin_case(entry);
    // A case that is run alone has no suite to say how it is to be timed.
    const std::string& cache = options.cache.empty() ? entry.cache : options.cache;
    if (backend_ && !cache.empty()) header.reproduce += " --cache " + cache;
    if (!backend_) return make_reference_job(entry, options, header);
    return entry.test.op->chain ? make_chain_job(entry, options, header)
                                : make_call_job(entry, options, header);
  }

  PipelineLimits limits() const {
    if (!on_gpu_) return {};
    return {.jobs = std::clamp(harness::core_count(), 2, 12), .host_bytes = kHostBytesAhead};
  }

  void time_peers_ahead() {
    bench_.wall.turn_to("peers' processes");
    for (const auto& peer : bench_.peers) peer->time_ahead(selection_.cases);
  }

  // Only for the types that the selected cases multiply.
  void measure_ceilings(const Jobs& jobs) {
    WallClock outer = bench_.wall;
    outer.turn_to("ceilings");
    results_.ceilings.push_back(measure_copy(bench_));

    std::set<harness::Type> types;
    for (const auto& job : jobs) {
      if (job->demand().operations > 0) types.insert(job->demand().compute_type);
    }
    Jobs products;
    for (const harness::Type type : types) {
      if (const auto entry = ceiling_product(type)) {
        products.push_back(make_job(*entry, {.peers = true}));
      }
    }
    run_jobs(std::move(products), bench_, limits(), [&](Job& job) {
      const harness::Type type = job.demand().compute_type;
      if (const auto ceiling = product_ceiling(type, job.results()[0])) {
        results_.ceilings.push_back(*ceiling);
      } else {
        bench_.note(fmt::format("The {} ceiling was not measured.", name_of(type)));
      }
      // A wrong output counts wherever it is seen.
      if (reports::is_failure(job.results()[0])) report(job);
    });
    bench_.wall = outer;
    print(ceilings_text(results_.ceilings));
  }

  void report(Job& job) {
    for (reports::CaseResult& result : job.results()) {
      if (result.timing && result.state == State::passed) rate(result, job.demand().compute_type);
      // One implementation need not take every case, nor another library every function.
      const bool excused = result.state == State::unsupported && !forced().empty();
      const bool gap = result.state == State::unsupported || result.state == State::missing;
      result.counts_as_failure =
          reports::is_failure(result) || (gap && !excused && backend_->own_library());
      print(table_.row(result));
      // Each implementation gets geometric means of its own.
      if (times_all() && result.runs.size() == 1) {
        result.label = fmt::format("{} [{}]", result.label.empty() ? result.op : result.label,
                                   result.runs[0].implementation);
      }
      results_.cases.push_back(std::move(result));
    }
  }

  void rate(reports::CaseResult& result, harness::Type type) const {
    hold_against(*result.timing, type, results_.ceilings);
    result.message = impossibility(*result.timing, bench_.stopwatch->peak_bytes_per_second());
    if (!result.message.empty()) result.state = State::failed;
  }

  const Flags& flags_;
  harness::Selection selection_;
  harness::Session& session_;
  reports::Results& results_;
  bool on_gpu_;
  CaseTable table_;
  // Each needs those before it until it is gone.
  std::optional<harness::Backend> backend_;
  std::unique_ptr<harness::Device> device_;
  Bench bench_;
};

}  // namespace

int run(Flags flags, int argc, const char* const* argv) {
  resolve(flags);
  const bool on_gpu = flags.select.backend.name == "cuda";
  const harness::Selection selection = harness::select_cases(
      flags.select, on_gpu ? harness::Tier::full : harness::Tier::quick, harness::Purpose::time);
  if (flags.select.list) {
    harness::print_selection(selection);
    return harness::kExitPassed;
  }
  harness::Session session("perf", argc, argv, flags.select);
  return Run(flags, selection, session).execute();
}

}  // namespace cuinfer::perf
