// The calls of the fused encoder and their reference, whatever the model and the batch are.
#pragma once

#include <memory>
#include <utility>

#include "conformance/ops/encoder/model.h"
#include "conformance/ops/encoder/shape.h"

namespace cuinfer::harness::fused {

enum class Workspace { exact, for_larger_batch, a_byte_short };

class EncoderProblem : public Problem {
 public:
  explicit EncoderProblem(const Shape& shape, Workspace workspace = Workspace::exact)
      : shape_(shape), workspace_(workspace) {}

  void size_workspaces(Device& device, Plan& plan) const final;
  Call bind(Device& device, std::span<void* const> pointers) const final;
  // The same batch with copies, and then its last sequence alone.
  Call bind_stages(Device& device, std::span<void* const> pointers) const final;
  void expect(const Tensors& tensors, Rows rows, const Expect& out) const final;

 protected:
  virtual std::shared_ptr<Model> model() const = 0;  // thread-safe

  Shape shape_;

 private:
  size_t workspace_bytes(Device& device) const;

  Workspace workspace_;
};

}  // namespace cuinfer::harness::fused
