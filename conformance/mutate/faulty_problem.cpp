#include "conformance/mutate/faulty_problem.h"

#include <algorithm>
#include <utility>

#include "conformance/core/call.h"
#include "conformance/core/common_params.h"
#include "conformance/core/errors.h"
#include "conformance/core/judge.h"
#include "conformance/core/placement.h"

namespace cuinfer::harness {
namespace {

// A faulty computation covers the rows that the reference could do in this time. In a large case
// the others stay as the library wrote them, which makes the fault no easier to catch.
constexpr double kRecomputedSeconds = 0.02;

Case with_settings(const Case& test, const std::vector<Setting>& settings) {
  const std::vector<Param>& params = test.op->params;
  std::vector<Value> values = test.args.values();
  for (const auto& [key, text] : settings) {
    const Param& param = find_param(*test.op, key);
    values[&param - params.data()] = parse_value(param, text);
  }
  return {test.op, Args(params, std::move(values))};
}

// Whether the case makes sense with the fault's arguments, and stays within its tensors.
bool takes_arguments(const Fault& fault, const Case& resolved, const Plan& plan) {
  const Case changed = with_settings(resolved, fault.arguments(resolved.args));
  try {
    return std::ranges::equal(changed.op->problem(changed.args)->plan().tensors, plan.tensors,
                              [](const TensorSpec& needed, const TensorSpec& given) {
                                return needed.absent ||
                                       (!given.absent && needed.span_bytes() <= given.span_bytes());
                              });
  } catch (const UsageError&) {
    return false;
  }
}

// Makes the library's call, and then changes what it left in device memory.
class FaultyLibraryCall {
 public:
  FaultyLibraryCall(Case resolved, const Fault& fault, Planting& planting, Device& device,
                    std::span<void* const> pointers, Call real)
      : test_(std::move(resolved)),
        plan_(test_.op->problem(test_.args)->plan()),
        fault_(&fault),
        planting_(&planting),
        device_(&device),
        pointers_(pointers.begin(), pointers.end()),
        real_(std::move(real)) {}

  cuinferStatus_t operator()() const {
    ++planting_->unfinished;
    const bool armed = planting_->armed;
    FaultyCall call{.args = test_.args, .before = download(/*inputs_too=*/true)};
    if (armed) call.slip = fault_->name;
    call.status = real_();
    if (!device_->synchronize().empty() || call.status != common_args(test_.args).expect) {
      return call.status;
    }
    call.after = download(/*inputs_too=*/false);
    if (!fault_->spoil) {
      recompute(call, armed);
    } else if (armed) {
      fault_->spoil(call);
    }
    upload(call);
    --planting_->unfinished;
    return call.status;
  }

 private:
  std::byte* address(size_t tensor) const { return static_cast<std::byte*>(pointers_[tensor]); }

  Tensors download(bool inputs_too) const {
    Tensors tensors;
    for (const TensorSpec& spec : plan_.tensors) {
      const std::byte* from = address(tensors.size());
      if (from != nullptr && (is_judged(spec) || (inputs_too && is_filled(spec)))) {
        const std::span<std::byte> to = tensors.emplace_back(spec).bytes();
        if (!to.empty()) device_->download(to, from);
      } else {
        tensors.emplace_back(spec, HostTensor());
      }
    }
    return tensors;
  }

  void upload(const FaultyCall& call) const {
    for (size_t i = 0; i < call.after.size(); ++i) {
      if (!call.after[i].bytes().empty()) device_->upload(address(i), call.after[i].bytes());
    }
    for (const auto& [name, byte] : call.flips) {
      const auto spec = std::ranges::find(plan_.tensors, name, &TensorSpec::name);
      // Without guard bands, the bytes around a tensor are not ours.
      if (device_->exact_allocations() && (byte < 0 || byte >= spec->span_bytes())) continue;
      std::byte* at = address(spec - plan_.tensors.begin()) + byte;
      std::byte value{};
      device_->download({&value, 1}, at);
      value ^= std::byte{1};
      device_->upload(at, {&value, 1});
    }
  }

  void recompute(FaultyCall& call, bool armed) const {
    const auto rows_of = [](const Plan& plan) {
      return affordable_rows(plan, kRecomputedSeconds, 0);
    };
    if (fault_->model) {
      for (const Rows& rows : rows_of(plan_)) fault_->model(call, rows);
      return;
    }
    if (armed && fault_->misread) fault_->misread(call);
    const Case computed =
        armed && fault_->arguments ? with_settings(test_, fault_->arguments(test_.args)) : test_;
    const std::unique_ptr<Problem> problem = computed.op->problem(computed.args);
    // The same bytes, in the layouts that the wrong arguments give them.
    Tensors inputs;
    Tensors outputs;
    for (const TensorSpec& spec : problem->plan().tensors) {
      inputs.emplace_back(spec, call.before[inputs.size()]);
      outputs.emplace_back(spec, call.after[outputs.size()]);
    }
    // Each stage then reads what was stored for the one before it.
    if (plan_.is_staged()) inputs = with_outputs(inputs, outputs);
    std::vector<double> stored;
    const Expect store = [&](int tensor, int64_t first, std::span<const Bounded> values) {
      const TensorSpec& spec = outputs[tensor].spec();
      if (spec.absent) return;
      const bool misrounds = armed && fault_->misround && spec.name == fault_->tensor;
      stored.clear();
      for (const Bounded& element : values) {
        stored.push_back(misrounds ? fault_->misround(spec, element.value)
                                   : round_to(spec.type, spec.rounding, element.value));
      }
      outputs[tensor].write(first, stored);
    };
    // Wrong arguments can change what a row is.
    for (const Rows& rows : rows_of(problem->plan())) problem->expect(inputs, rows, store);
  }

  Case test_;
  Plan plan_;
  const Fault* fault_;
  Planting* planting_;
  Device* device_;
  std::vector<void*> pointers_;
  Call real_;
};

// Only bind() knows of the fault, so the checker's inputs and reference are those of the case.
class FaultyProblem final : public Problem {
 public:
  FaultyProblem(const Case& test, const Fault& fault, Planting& planting)
      : test_(test), sound_(test.op->problem(test.args)), fault_(fault), planting_(planting) {}

  Plan plan() const override { return sound_->plan(); }
  void size_workspaces(Device& device, Plan& plan) const override {
    sound_->size_workspaces(device, plan);
  }
  void fill(Tensors& tensors, uint64_t seed) const override { sound_->fill(tensors, seed); }
  void require_valid(int tensor, std::span<const double> values) const override {
    sound_->require_valid(tensor, values);
  }
  void derive(Tensors& tensors) const override { sound_->derive(tensors); }
  void calibrate(const Tensors& inputs) override { sound_->calibrate(inputs); }
  std::vector<Setting> calibrated() const override { return sound_->calibrated(); }
  void expect(const Tensors& inputs, Rows rows, const Expect& out) const override {
    sound_->expect(inputs, rows, out);
  }

  Call bind(Device& device, std::span<void* const> pointers) const override {
    return FaultyLibraryCall(with_settings(test_, calibrated()), fault_, planting_, device,
                             pointers, bind_with_stages(*sound_, device, pointers));
  }

 private:
  Case test_;
  std::unique_ptr<Problem> sound_;
  const Fault& fault_;
  Planting& planting_;
};

}  // namespace

bool fits_call(const Fault& fault, const Case& test) {
  if (!test.args.is("expect", fault.in_refusal ? "bad_param" : "success") ||
      !std::ranges::all_of(fault.conditions, [&](const auto& holds) { return holds(test.args); })) {
    return false;
  }
  if (fault.in_refusal) return true;
  if (!test.args.is("null", "none")) return false;

  const std::unique_ptr<Problem> problem = test.op->problem(test.args);
  const Plan plan = problem->plan();
  const auto is_written = [](const TensorSpec& spec) {
    return is_judged(spec) && spec.elements() > 0;
  };
  const auto is_target = [&](const TensorSpec& spec) {
    return spec.name == fault.tensor && !spec.absent && spec.elements() > 0 &&
           (fault.types.empty() || std::ranges::count(fault.types, spec.type) > 0);
  };
  return std::ranges::any_of(plan.tensors, is_written) &&
         (fault.tensor.empty() || std::ranges::any_of(plan.tensors, is_target)) &&
         (!fault.arguments ||
          takes_arguments(fault, with_settings(test, problem->calibrated()), plan));
}

std::unique_ptr<Problem> make_faulty_problem(const Case& test, const Fault& fault,
                                             Planting& planting) {
  return std::make_unique<FaultyProblem>(test, fault, planting);
}

}  // namespace cuinfer::harness
