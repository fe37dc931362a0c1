// EncoderProblem's calls of the library.
#include <vector>

#include "conformance/ops/encoder/problem.h"

namespace cuinfer::harness::fused {
namespace {

// What both forward functions take.
struct Arguments {
  std::shared_ptr<Model> model;  // owns the encoder
  cuinferExtEncoder_t encoder;
  int batch;
  int seq_len;
  const int* tokens;
  const int* segments;
  const int* lengths;
  void* workspace;
  size_t workspace_bytes;
  cudaStream_t stream;

  Arguments(std::shared_ptr<Model> owner, const Shape& shape, Device& device,
            std::span<void* const> pointers, size_t bytes)
      : model(std::move(owner)),
        encoder(model->encoder(device)),
        batch(static_cast<int>(shape.batch)),
        seq_len(static_cast<int>(shape.seq_len)),
        tokens(static_cast<const int*>(pointers[kTokens])),
        segments(static_cast<const int*>(pointers[kSegments])),
        lengths(static_cast<const int*>(pointers[kLengths])),
        workspace(pointers[kWorkspace]),
        workspace_bytes(bytes),
        stream(device.stream()) {}

  void keep_last_sequence() {
    const auto skip = [](const int*& array, int64_t count) {
      array += array != nullptr ? count : 0;
    };
    skip(tokens, int64_t{batch - 1} * seq_len);
    skip(segments, int64_t{batch - 1} * seq_len);
    skip(lengths, batch - 1);
    batch = 1;
  }
};

Call bind_forward(const Library& library, Arguments arguments, void* hidden_states) {
  const auto forward = CUINFER_FUNCTION(library, cuinferExtEncoderForward);
  return [forward, &library, a = std::move(arguments), hidden_states] {
    if (a.encoder == nullptr) return a.model->refusal(library);
    return forward(a.encoder, a.batch, a.seq_len, a.tokens, a.segments, a.lengths, hidden_states,
                   a.workspace, a.workspace_bytes, a.stream);
  };
}

// Last to first, since the library must take them in any order.
std::vector<cuinferExtEncoderCopy_t> copies_of(const Shape& shape, const Plan& plan,
                                               std::span<void* const> pointers) {
  std::vector<cuinferExtEncoderCopy_t> copies;
  const std::vector<Rows> runs = shape.judged_runs();
  for (int place = static_cast<int>(pointers.size()) - 1; place >= kFirstStage; --place) {
    const TensorSpec& spec = plan.tensors[place];
    if (spec.absent) continue;
    auto* to = static_cast<std::byte*>(pointers[place]);
    for (const Rows& run : runs) {
      copies.push_back({(place - kFirstStage) / kStages,
                        static_cast<Stage>((place - kFirstStage) % kStages),
                        static_cast<int>(run.begin), static_cast<int>(run.size()), to});
      if (to != nullptr) to += run.size() * spec.axes[0].stride * size_of(spec.type);
    }
  }
  return copies;
}

}  // namespace

// Zero if the library refuses the model or the sizes, as the call then will.
size_t EncoderProblem::workspace_bytes(Device& device) const {
  const auto query = CUINFER_FUNCTION(device.library(), cuinferExtGetEncoderWorkspaceSize);
  const int64_t batch =
      workspace_ == Workspace::for_larger_batch ? 2 * shape_.batch + 1 : shape_.batch;
  size_t bytes = 0;
  if (query(model()->encoder(device), static_cast<int>(batch), static_cast<int>(shape_.seq_len),
            &bytes) != CUINFER_STATUS_SUCCESS) {
    return 0;
  }
  return workspace_ == Workspace::a_byte_short && bytes > 0 ? bytes - 1 : bytes;
}

void EncoderProblem::size_workspaces(Device& device, Plan& plan) const {
  plan.tensors[kWorkspace].axes = dense({{"byte", static_cast<int64_t>(workspace_bytes(device))}});
}

Call EncoderProblem::bind(Device& device, std::span<void* const> pointers) const {
  return bind_forward(device.library(),
                      {model(), shape_, device, pointers, workspace_bytes(device)},
                      pointers[kHiddenStates]);
}

Call EncoderProblem::bind_stages(Device& device, std::span<void* const> pointers) const {
  const auto forward = CUINFER_FUNCTION(device.library(), cuinferExtEncoderForwardWithCopies);
  Arguments whole(model(), shape_, device, pointers, workspace_bytes(device));
  Call alone;
  if (pointers[kHiddenAlone] != nullptr) {
    Arguments last = whole;
    last.keep_last_sequence();
    alone = bind_forward(device.library(), std::move(last), pointers[kHiddenAlone]);
  }
  return [forward, a = std::move(whole), hidden_states = pointers[kHiddenWithCopies],
          copies = copies_of(shape_, plan(), pointers), alone = std::move(alone)] {
    const cuinferStatus_t status = forward(
        a.encoder, a.batch, a.seq_len, a.tokens, a.segments, a.lengths, hidden_states, a.workspace,
        a.workspace_bytes, copies.data(), static_cast<int>(copies.size()), a.stream);
    return status == CUINFER_STATUS_SUCCESS && alone ? alone() : status;
  };
}

}  // namespace cuinfer::harness::fused
