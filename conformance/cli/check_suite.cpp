#include "conformance/cli/check_suite.h"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "conformance/cli/aftermath.h"
#include "conformance/cli/implementations.h"
#include "conformance/cli/policy.h"
#include "conformance/cli/progress.h"
#include "conformance/cli/runner.h"
#include "conformance/core/activity.h"
#include "conformance/core/text.h"
#include "conformance/model/model.h"
#include "conformance/run/supervisor.h"
#include "reports/verdict.h"
#include "reports/wording.h"

namespace cuinfer::harness {
namespace {

using reports::CaseResult;

RunPolicy policy_of(const ConformanceFlags& flags) {
  const BackendOptions& backend = flags.select.backend;
  RunPolicy policy{.strict = flags.strict,
                   .own_library = runs_own_library(flags),
                   .forced = !flags.select.implementation.empty()};
  if (!flags.expect.empty())
    policy.known_failures = read_known_failures(flags.expect, backend.name);
  return policy;
}

void announce(const std::string& what, const reports::Machine& machine) {
  print_line(fmt::format("Checking {} on {}, with {}", what,
                         machine.card.empty() ? "the CPU emulator" : machine.card,
                         machine.library_path));
}

std::string describe_selection(int64_t cases, const reports::Results& results) {
  std::string what = reports::counted(cases, "case");
  if (!results.suite.empty()) what += fmt::format(" of {} ({} tier)", results.suite, results.tier);
  if (const auto& shard = results.shard) {
    what += fmt::format(", shard {} of {},", shard->index, shard->count);
  }
  return what;
}

void note_checks(const ConformanceFlags& flags, reports::Results& results) {
  const bool emulated = flags.select.backend.name == "emulated";
  results.checks = names_of(runnable_checks(flags.options.checks, emulated));
  const std::string not_run = describe_checks_not_run(flags.options.checks, emulated);
  if (!not_run.empty()) results.notes.push_back(not_run);
  if (flags.select.backend.name == "cudnn") {
    results.notes.emplace_back(
        "This run held cuDNN against the reference, with integer ties rounded to even. It says "
        "nothing of our library.");
  }
}

void note_surprises(const RunPolicy& policy, reports::Results& results) {
  const int64_t surprises = std::ranges::count_if(
      results.cases, [&](const CaseResult& result) { return passed_unexpectedly(policy, result); });
  if (surprises == 0) return;
  results.notes.push_back(fmt::format("Listed as a known failure, but passed: {}.",
                                      reports::counted(surprises, "case")));
}

}  // namespace

void check_suite(const ConformanceFlags& flags, const Selection& selection, Session& session) {
  const RunPolicy policy = policy_of(flags);
  reports::Results& results = session.results();
  session.record(selection);
  note_checks(flags, results);
  std::optional<Mutator> mutator;
  if (flags.mutate) results.faults = mutator.emplace(selection.cases).catalog();

  std::optional<Progress> progress;
  Workload workload{.settings = fmt::format("{} {}", join(results.checks, ","), flags.mutate),
                    .fail_fast = flags.fail_fast};
  workload.work = [&](Worker& worker) {
    const Backend backend(flags.select.backend);
    const std::vector<int64_t> tasks =
        take_tasks(worker, session, backend, selection, flags.select.implementation);
    worker.describe(results);
    run_tasks(worker, tasks, backend, {selection, flags, session, mutator ? &*mutator : nullptr});
  };
  workload.introduce = [&](int64_t cases) {
    announce(describe_selection(cases, results), results.machine);
    progress.emplace(cases);
  };
  workload.begin = [&](int64_t task) { return begin_check(session, flags, selection.cases[task]); };
  workload.receive = [&](int64_t task, std::vector<CaseResult>& received) {
    CaseResult& result = received.front();
    apply_policy(policy, result);
    const bool failed = reports::is_failure(result);
    if (failed || result.state == reports::State::skipped || passed_unexpectedly(policy, result)) {
      progress->print(describe_case(result));
    }
    if (task >= 0) progress->advance(result.id, failed);
  };
  supervise(session, selection, workload);
  progress.reset();
  note_surprises(policy, results);
  study_failures(flags, session);
}

void check_model(const ConformanceFlags& flags, Session& session) {
  const RunPolicy policy = policy_of(flags);
  reports::Results& results = session.results();
  // A model is one task, and makes the same calls as its encoder's op does.
  const std::string op = flags.model.call_sequence ? "bert_encoder" : "fused_encoder";
  const Selection calls{.cases = {{.test = parse_case(op + " layers=2 batch=1 seq_len=1")}}};

  Workload workload;
  workload.work = [&](Worker& worker) {
    const Backend backend(flags.select.backend);
    take_tasks(worker, session, backend, calls, flags.select.implementation);
    worker.describe(results);
    if (!worker.may_start(0)) return;
    const Activity activity(0);
    const ModelRequest request{.flags = flags.model,
                               .implementation = flags.select.implementation,
                               .reproduce = results.command,
                               .progress = print_line};
    run_model(request, *backend.make_device(), results);
    std::vector<CaseResult> batches = std::exchange(results.cases, {});
    worker.describe(results);
    worker.finish(0, std::move(batches));
  };
  workload.introduce = [&](int64_t /*cases*/) { announce(flags.model.folder, results.machine); };
  workload.begin = [&](int64_t /*task*/) {
    return CaseResult{.id = flags.model.folder, .reproduce = results.command};
  };
  workload.receive = [&](int64_t /*task*/, std::vector<CaseResult>& batches) {
    for (CaseResult& result : batches) {
      apply_policy(policy, result);
      if (result.state != reports::State::passed) print_line(describe_case(result));
    }
  };
  supervise(session, calls, workload);
  if (results.model) print_line("\n" + model_table(*results.model));
}

}  // namespace cuinfer::harness
