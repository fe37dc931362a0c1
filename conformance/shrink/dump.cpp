#include "conformance/shrink/dump.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <mutex>
#include <utility>

#include <fmt/format.h>

#include "conformance/core/activity.h"
#include "conformance/core/check.h"
#include "conformance/core/errors.h"
#include "conformance/core/fill.h"
#include "conformance/core/judge.h"
#include "conformance/core/npy.h"
#include "conformance/core/parallel.h"
#include "conformance/core/placement.h"
#include "conformance/core/text.h"
#include "conformance/shrink/input_files.h"
#include "reports/files.h"
#include "reports/json_writer.h"

namespace cuinfer::harness {
namespace {

namespace fs = std::filesystem;

constexpr int kDumpFormatVersion = 1;
// A file is made in memory, outside the case's share of it.
constexpr int64_t kLargestDumpedBytes = int64_t{1} << 30;

TensorSpec as_doubles(const TensorSpec& spec) {
  return {.name = spec.name, .type = Type::f64, .axes = dense(spec.axes)};
}

struct Expected {
  Tensors values;
  Tensors bounds;
};

// The rows that the check judges; NaN in the others. An output that is too large has no bytes.
Expected run_reference(const FailedCall& failed, const Plan& plan, uint64_t seed) {
  Expected expected;
  for (const TensorSpec& spec : plan.tensors) {
    TensorSpec wide = as_doubles(spec);
    wide.absent = !is_judged(spec) || npy_data_bytes(wide) > kLargestDumpedBytes;
    fill_constant(expected.values.emplace_back(wide), NAN);
    fill_constant(expected.bounds.emplace_back(wide), NAN);
  }
  if (plan.is_staged() && failed.outputs.empty()) return expected;
  const Tensors given =
      plan.is_staged() ? with_outputs(failed.inputs, failed.outputs) : failed.inputs;
  const Expect keep = [&](int tensor, int64_t first, std::span<const Bounded> elements) {
    if (expected.values[tensor].spec().absent) return;
    std::vector<double> part(elements.size());
    std::ranges::transform(elements, part.begin(), &Bounded::value);
    expected.values[tensor].write(first, part);
    std::ranges::transform(elements, part.begin(), &Bounded::bound);
    expected.bounds[tensor].write(first, part);
  };
  constexpr int64_t kRowsInTask = 256;
  std::vector<Rows> tasks;
  for (const Rows& range : affordable_rows(plan, CheckOptions().reference_seconds, seed)) {
    for (int64_t row = range.begin; row < range.end; row += kRowsInTask) {
      tasks.push_back({row, std::min(row + kRowsInTask, range.end)});
    }
  }
  parallel_for(std::ssize(tasks),
               [&](int64_t task) { failed.problem.expect(given, tasks[task], keep); });
  return expected;
}

class DumpWriter {
 public:
  DumpWriter(const CaseOptions& options, const reports::CaseResult& result)
      : options_(options),
        result_(result),
        // The command tells apart seeds, back ends and libraries as well as cases.
        folder_(
            fs::path(options.dump) /
            fmt::format("{}-{:016x}", result.op, derive_seed(0, result.id + result.reproduce))) {}

  // case.json comes last, so a folder that has one is whole.
  std::string write(const FailedCall* failed) {
    std::error_code ignored;  // if it is still there, writing says what is wrong
    fs::remove(folder_ / "case.json", ignored);
    fs::remove_all(folder_ / "got", ignored);  // of an earlier run, and this one may have none

    json_("format_version", kDumpFormatVersion);
    json_("case", result_.id);
    json_("seed", options_.run_seed, reports::Field::required);
    json_("message", result_.message);
    const auto run = std::ranges::find(result_.runs, false, &reports::Run::passed);
    if (run != result_.runs.end()) {
      json_("implementation", run->implementation);
      json_("step", run->step);
      json_("check", run->check);
    }
    json_("reproduce", result_.reproduce);
    if (failed != nullptr) write_call(*failed);
    json_("left_out", left_out_);
    reports::replace_file(folder_ / "case.json", json_.text() + "\n");
    return folder_;
  }

 private:
  void save(const std::string& part, const HostTensor& tensor) {
    const std::string name = fmt::format("{}/{}.npy", part, tensor.spec().name);
    if (npy_data_bytes(tensor.spec()) > kLargestDumpedBytes) return left_out_.push_back(name);
    reports::replace_file(folder_ / name, format_npy(tensor));
  }

  void write_call(const FailedCall& failed) {
    const Plan plan = failed.problem.plan();
    describe(failed, plan);
    // A refusal does not depend on the data, and has no expected values.
    if (!failed.call.args.is("expect", "success")) return;

    bool has_inputs = false;
    for (const HostTensor& input : failed.inputs) {
      if (!is_replaceable(*failed.call.op, input.spec())) continue;
      save("inputs", input);
      has_inputs = true;
    }
    if (has_inputs && left_out_.empty()) json_("rerun", rerun_command(failed.call));

    const Expected expected = run_reference(failed, plan, case_seed(options_.run_seed, result_.id));
    for (size_t i = 0; i < plan.tensors.size(); ++i) {
      if (!is_judged(plan.tensors[i])) continue;
      if (!failed.outputs.empty()) save("got", failed.outputs[i]);
      save("expected", expected.values[i]);
      save("bound", expected.bounds[i]);
    }
  }

  void describe(const FailedCall& failed, const Plan& plan) {
    reports::ObjectWriter scales;
    for (const auto& [name, text] : failed.problem.calibrated()) {
      const std::vector<Param>& params = failed.call.op->params;
      if (std::ranges::count(params, name, &Param::name) > 0 &&
          failed.call.args.is(name, "calibrated")) {
        scales.add(name, reports::json_string(text));
      }
    }
    reports::ObjectWriter tensors(",\n  ");
    for (const TensorSpec& spec : plan.tensors) {
      if (!is_filled(spec) && !is_judged(spec)) continue;
      std::vector<std::string> axes;
      axes.reserve(spec.axes.size());
      for (const Axis& axis : spec.axes) axes.push_back(axis.name);
      reports::ObjectWriter tensor;
      tensor("type", spec.type);
      tensor("axes", axes);
      tensor("shape", shape_of(spec));
      tensors.add(spec.name, tensor.text());
    }
    json_("function", plan.function);
    json_.add("calibrated", scales.text());
    json_.add("tensors", tensors.text());
  }

  // The case's own command, around the id of `call` on the dumped inputs.
  std::string rerun_command(const Case& call) const {
    const std::vector<Param>& params = call.op->params;
    std::vector<Value> values = call.args.values();
    values[&find_param(*call.op, "inputs") - params.data()] = (folder_ / "inputs").string();
    std::string command = result_.reproduce;
    const size_t at = command.find(result_.id);
    if (at == std::string::npos) return {};
    return command.replace(at, result_.id.size(), Case{call.op, {params, std::move(values)}}.id());
  }

  const CaseOptions& options_;
  const reports::CaseResult& result_;
  fs::path folder_;
  reports::ObjectWriter json_{",\n "};
  std::vector<std::string> left_out_;
};

}  // namespace

void dump_failure(const FailedCall* failed, const CaseOptions& options,
                  reports::CaseResult& result) {
  static std::mutex turn;  // one at a time, for the memory that it takes
  std::unique_lock lock(turn, std::defer_lock);
  {
    const Phase waiting(Doing::waiting);
    lock.lock();
  }
  try {
    result.dump = DumpWriter(options, result).write(failed);
  } catch (const MachineError& error) {
    throw MachineError(fmt::format("{} failed, and was not dumped: {}", result.id, error.what()));
  } catch (const UsageError& error) {
    result.message += fmt::format("\nnot dumped: {}", error.what());
  }
}

void dump_without_running(const Case& test, const CaseOptions& options,
                          reports::CaseResult& result) {
  if (!test.op->problem) return dump_failure(nullptr, options, result);
  const std::unique_ptr<Problem> problem = test.op->problem(test.args);
  const Tensors inputs = prepare_inputs(test, *problem, problem->plan(), options.run_seed);
  const Tensors none;
  const FailedCall failed{test, *problem, inputs, none};
  dump_failure(&failed, options, result);
}

}  // namespace cuinfer::harness
