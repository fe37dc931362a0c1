#include "conformance/cli/flags.h"

#include <initializer_list>
#include <utility>

#include <fmt/format.h>

#include "conformance/cli/command_line.h"
#include "conformance/core/errors.h"
#include "conformance/core/parallel.h"
#include "conformance/run/gpus.h"

namespace cuinfer::harness {
namespace {

constexpr int kMostJobs = 1024;

void refuse_beside(const char* flag, std::initializer_list<std::pair<bool, const char*>> others) {
  for (const auto& [given, other] : others) {
    if (given) throw UsageError(fmt::format("{} takes no {}", flag, other));
  }
}

void require_sense(const ModelFlags& model) {
  const std::pair<bool, const char*> calibration_text{!model.calibration_text.empty(),
                                                      "--calibration-text"};
  const std::pair<bool, const char*> save{!model.save_calibration.empty(), "--save-calibration"};
  const std::pair<bool, const char*> load{!model.load_calibration.empty(), "--load-calibration"};
  const auto require_model = [&](std::pair<bool, const char*> flag) {
    if (flag.first && model.folder.empty())
      throw UsageError(fmt::format("{} needs --model", flag.second));
  };
  for (const auto& flag : {calibration_text,
                           save,
                           load,
                           {!model.text.empty(), "--text"},
                           {model.call_sequence, "--call-sequence"}}) {
    require_model(flag);
  }
  for (const auto& [minimum, name] : {std::pair{model.min_cosine, "--min-cosine"},
                                      {model.min_tags, "--min-tag-agreement"},
                                      {model.min_entities, "--min-entity-agreement"}}) {
    require_model({minimum > 0, name});
    if (minimum > 1) throw UsageError(fmt::format("{} is 1 at most, as in 0.99", name));
  }
  if (load.first) refuse_beside(load.second, {calibration_text, save});
}

void add_model_flags(CommandLine& line, ModelFlags& model) {
  line.add("--model", model.folder, "DIR", "Check a Hugging Face BERT folder in place of a suite");
  line.add("--text", model.text, "FILE", "Sentences to evaluate the model on, one a line");
  line.add("--calibration-text", model.calibration_text, "FILE",
           "Other sentences to calibrate it on");
  line.add("--save-calibration", model.save_calibration, "FILE", "Write the calibration as JSON");
  line.add("--load-calibration", model.load_calibration, "FILE", "Use a saved calibration");
  line.add("--call-sequence", model.call_sequence,
           "Run the model through ixinfer.h's calls, not the fused encoder");
  line.add("--min-cosine", model.min_cosine,
           "Fail below this mean cosine of the final states with fp32's");
  line.add("--min-tag-agreement", model.min_tags,
           "Fail below this share of tokens with fp32's tag");
  line.add("--min-entity-agreement", model.min_entities,
           "The same, of the tokens that fp32 tags as entities");
}

void require_sense(const ConformanceFlags& flags, bool has_checks) {
  const SelectFlags& select = flags.select;
  if (flags.jobs > kMostJobs) throw UsageError(fmt::format("--jobs is {} at most", kMostJobs));
  const bool reruns = !flags.run.rerun_failed.empty();
  if (reruns)
    refuse_beside("--rerun-failed", {{flags.fuzz > 0, "--fuzz"}, {flags.mutate, "--mutate"}});
  if (select.backend.name == "cudnn") {
    refuse_beside("--backend cudnn", {{!select.backend.library.empty(), "--library"},
                                      {!select.implementation.empty(), "--impl"},
                                      {!flags.model.folder.empty(), "--model"},
                                      {flags.mutate, "--mutate"},
                                      {has_checks, "--checks"}});
  }
  require_sense(flags.model);
  if (flags.model.folder.empty()) return;
  refuse_beside("--model", {{!select.suite.empty(), "--suite"},
                            {!select.cases.empty(), "--case"},
                            {!select.tier.empty(), "--tier"},
                            {!select.filters.empty(), "--filter"},
                            {!select.excludes.empty(), "--exclude"},
                            {select.list, "--list"},
                            {!flags.expect.empty(), "--expect"},
                            {flags.fuzz > 0, "--fuzz"},
                            {flags.mutate, "--mutate"},
                            {has_checks, "--checks"},
                            {!flags.options.dump.empty(), "--dump"},
                            {flags.run.shard.count > 1, "--shard"},
                            {flags.run.time_budget > 0, "--time-budget"},
                            {flags.run.resume, "--resume"},
                            {reruns, "--rerun-failed"}});
}

}  // namespace

std::optional<ConformanceFlags> parse_flags(int argc, const char* const* argv) {
  ConformanceFlags flags{.jobs = core_count()};
  std::string checks;
  CommandLine line("conformance", "Checks a build of the ixinfer API against a CPU reference.",
                   {"cudnn", "cuda", "emulated"}, flags.select);
  line.add_run_flags(flags.run);
  line.add("--expect", flags.expect, "FILE", "Known failures, each with a reason");
  line.add("--jobs", flags.jobs, "Cases at a time; one for each core by default");
  line.add("--fail-fast", flags.fail_fast, "Start no more cases after a failure");
  line.add("--strict", flags.strict, "Also fail on unsupported, missing and skipped cases");
  line.add("--no-guards", flags.select.backend.exact_allocations,
           "Allocate tensors exactly, for a run under a sanitizer");
  line.add("--checks", checks, "LIST",
           "Execution checks: all, or some of repeat,graph,stream,misalign,threads");
  line.add("--mutate", flags.mutate, "Plant faults in each op, and report which the cases catch");
  line.add("--fuzz", flags.fuzz, "Draw this many random cases from --seed, in place of a suite");
  line.add("--dump", flags.options.dump, "DIR", "Write failing cases' tensors as .npy");
  line.add("--no-shrink", flags.no_shrink, "Do not look for smaller cases that fail");
  add_model_flags(line, flags.model);
  line.add("--list-ops", flags.list_ops, "Print the ops and their parameters; takes --filter");
  if (!line.parse(argc, argv)) return std::nullopt;

  require_sense(flags, !checks.empty());
  flags.options.implementation = flags.select.implementation;
  flags.options.checks = parse_checks(checks);
  std::string& backend = flags.select.backend.name;
  if (backend.empty() && !flags.list_ops) backend = probe_gpus().present ? "cuda" : "emulated";
  return flags;
}

}  // namespace cuinfer::harness
