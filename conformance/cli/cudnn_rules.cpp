#include "conformance/cli/cudnn_rules.h"

#include <utility>

#include "conformance/core/chain.h"
#include "conformance/core/common_params.h"
#include "conformance/mutate/fault.h"

namespace cuinfer::harness {
namespace {

class TiesToEven final : public Problem {
 public:
  explicit TiesToEven(std::unique_ptr<Problem> problem) : problem_(std::move(problem)) {}

  Plan plan() const override {
    Plan plan = problem_->plan();
    for (TensorSpec& spec : plan.tensors) {
      if (spec.rounding == Rounding::half_away) spec.rounding = Rounding::nearest_even;
    }
    return plan;
  }
  void size_workspaces(Device& device, Plan& plan) const override {
    problem_->size_workspaces(device, plan);
  }
  void fill(Tensors& tensors, uint64_t seed) const override { problem_->fill(tensors, seed); }
  void require_valid(int tensor, std::span<const double> values) const override {
    problem_->require_valid(tensor, values);
  }
  void derive(Tensors& tensors) const override { problem_->derive(tensors); }
  void calibrate(const Tensors& inputs) override { problem_->calibrate(inputs); }
  std::vector<Setting> calibrated() const override { return problem_->calibrated(); }
  Call bind(Device& device, std::span<void* const> pointers) const override {
    return problem_->bind(device, pointers);
  }
  Call bind_stages(Device& device, std::span<void* const> pointers) const override {
    return problem_->bind_stages(device, pointers);
  }
  void expect(const Tensors& inputs, Rows rows, const Expect& out) const override {
    problem_->expect(inputs, rows, out);
  }

 private:
  std::unique_ptr<Problem> problem_;
};

}  // namespace

bool is_cudnn(const Library& library) { return library.find("cuinferCudnnLoad") != nullptr; }

std::string why_not_for_cudnn(const Case& test) {
  const CommonArgs common = common_args(test.args);
  if (!test.op->problem) return "the steps of a chain are put to cuDNN as ops of their own";
  if (common.expect != CUINFER_STATUS_SUCCESS) return "cuDNN's errors need not be ours";
  if (common.misalign != "none") return "cuDNN may fault on a misaligned pointer";
  return "";
}

Op with_cudnns_rounding(const Op& op) {
  Op changed = op;
  changed.problem = [make = op.problem](const Args& args) {
    return std::make_unique<TiesToEven>(make(args));
  };
  return changed;
}

}  // namespace cuinfer::harness
