// conformance: checks a build of the API against the CPU reference.
#include <fmt/format.h>

#include "conformance/cli/check_suite.h"
#include "conformance/cli/implementations.h"
#include "conformance/cli/op_list.h"
#include "conformance/cli/support_table.h"
#include "conformance/core/text.h"
#include "conformance/model/model.h"
#include "conformance/run/choose.h"
#include "conformance/run/interrupt.h"
#include "conformance/shrink/fuzz.h"
#include "reports/files.h"
#include "reports/results_file.h"
#include "reports/verdict.h"

namespace cuinfer::harness {
namespace {

Tier default_tier(const ConformanceFlags& flags) {
  return flags.select.backend.name == "emulated" ? Tier::quick : Tier::full;
}

// A rerun also takes its seed and its checks from the earlier results.
Selection select_for(ConformanceFlags& flags) {
  if (flags.fuzz > 0) return draw_cases(flags.select, flags.fuzz, default_tier(flags));
  if (flags.run.rerun_failed.empty()) {
    return select_cases(flags.select, default_tier(flags), Purpose::check);
  }
  const reports::Results earlier = reports::read_results(flags.run.rerun_failed);
  if (names_of(flags.options.checks).empty() && flags.select.backend.name != "cudnn") {
    flags.options.checks = parse_checks(join(earlier.checks, ","));
  }
  return select_failed(earlier, flags.select, flags.run, Purpose::check);
}

void list(ConformanceFlags& flags) {
  const std::string& forced = flags.select.implementation;
  if (forced.empty() && flags.fuzz == 0 && flags.run.rerun_failed.empty() &&
      flags.run.shard.count == 1) {
    return list_cases(flags.select, default_tier(flags), Purpose::check);
  }
  const Selection whole = select_for(flags);
  Selection own = own_part(whole, flags.run);
  if (!forced.empty()) {
    const Backend backend(flags.select.backend);
    survey_implementations(backend.library(), whole, forced);
    keep_cases_of(forced, backend.library(), own);
  }
  print_selection(own);
}

int check(ConformanceFlags& flags, int argc, const char* const* argv) {
  const Selection selection = flags.model.folder.empty() ? select_for(flags) : Selection();
  flags.options.run_seed = flags.select.seed;
  std::vector<std::string> inputs = model_inputs(flags.model);
  inputs.push_back(flags.expect);
  Session session("conformance", argc, argv, flags.select, flags.run, inputs,
                  {flags.model.save_calibration});
  if (!flags.options.dump.empty()) reports::require_writable(flags.options.dump + "/case.json");

  if (flags.model.folder.empty()) {
    check_suite(flags, selection, session);
  } else {
    check_model(flags, session);
  }
  session.stop_clock();
  if (!runs_own_library(flags)) fmt::print("{}", support_table(session.results()));
  fmt::print("{}", reports::summary_text(session.results()));
  std::fflush(stdout);
  const int exit_code = session.finish();
  end_if_interrupted();
  return exit_code;
}

int run_conformance(int argc, const char* const* argv) {
  std::optional<ConformanceFlags> flags = parse_flags(argc, argv);
  if (!flags) return kExitPassed;
  if (flags->list_ops) {
    fmt::print("{}", describe_ops(flags->select.filters));
  } else if (flags->select.list) {
    list(*flags);
  } else {
    return check(*flags, argc, argv);
  }
  return kExitPassed;
}

}  // namespace
}  // namespace cuinfer::harness

int main(int argc, char** argv) {
  namespace harness = cuinfer::harness;
  return harness::guarded_main("conformance", [&] { return harness::run_conformance(argc, argv); });
}
