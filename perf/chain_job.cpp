// Times a chain of calls as one graph. Each call is judged on sampled rows of one sequence, and the
// graph must then give the same bits as those calls did.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <utility>

#include "conformance/core/chain.h"
#include "conformance/core/common_params.h"
#include "perf/job.h"

namespace cuinfer::perf {
namespace {

constexpr int64_t kSampledRows = 32;

std::string implementations_of(const std::vector<reports::Run>& runs) {
  std::set<std::string> names;
  for (const reports::Run& run : runs) names.insert(run.implementation);
  names.erase("");
  return fmt::format("{}", fmt::join(names, "+"));
}

class ChainJob : public Job {
 public:
  ChainJob(const harness::SuiteCase& entry, const JobOptions& options,
           const reports::CaseResult& header, harness::Chain chain)
      : Job(entry, options, header, demand_of(chain)), chain_(std::move(chain)) {}

  void run(Bench& bench) override {
    bench.wall.turn_to("chains' data");
    const bool all = options_.implementation == kAllImplementations;
    harness::PlacedChain placed(std::move(chain_), *bench.device, seed(),
                                all ? "" : options_.implementation);
    harness::ChainCheck how{.sampled_rows = kSampledRows,
                            .dull = harness::common_args(entry_.test.args).dull,
                            .check_replay = !options_.once};
    reports::CaseResult& result = results_[0];

    if (!options_.once) {
      bench.wall.turn_to("first calls");
      const Contender contender = [&bench, call = placed.call()](int64_t) { bench.make(call); };
      contender(0);
      bench.finish();

      // A chain reads only what it has written or never writes, so nothing needs to be restored.
      bench.wall.turn_to("timing");
      const Sampler sampler =
          cold() ? Sampler(*bench.stopwatch, {.single_pass = true}, bench.eviction())
                 : Sampler(*bench.stopwatch);
      const Recording recording = sampler.record(contender);
      result.timing = timing(bench, "", sampler.sample({&recording, 1}, options_.rounds)[0]);
      result.timing->peers = peers_timed_ahead(bench);
      how.replay = [recording] {
        recording.launch();
        return CUINFER_STATUS_SUCCESS;
      };
    }

    bench.wall.turn_to("chains' checks");
    harness::ChainVerdict verdict = placed.check(how);
    result.state = verdict.state;
    result.message = verdict.message;
    result.rows = verdict.rows;
    result.rows_checked = verdict.rows_checked;
    result.runs = std::move(verdict.runs);
    if (result.timing) result.timing->implementation = implementations_of(result.runs);
  }

 private:
  harness::Chain chain_;
};

}  // namespace

std::unique_ptr<Job> make_chain_job(const harness::SuiteCase& entry, const JobOptions& options,
                                    const reports::CaseResult& header) {
  return std::make_unique<ChainJob>(entry, options, header, entry.test.op->chain(entry.test.args));
}

}  // namespace cuinfer::perf
