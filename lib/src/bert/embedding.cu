#include "bert/embedding.h"

#include "device/packet.h"

namespace cuinfer {
namespace {

// A warp for each token.
template <int kRun>
struct EmbeddingKernel {
  static constexpr int kThreads = 128;
  static constexpr int kBlocksPerMultiprocessor = 8;
  static constexpr int kTokensPerBlock = kThreads / kWarpSize;

  EmbeddingProblem problem;

  CUINFER_DEVICE void operator()() const {
    const int64_t token = int64_t{block_index()} * kTokensPerBlock + warp_index();
    if (token >= problem.tokens) return;
    const int64_t id = problem.ids[token];
    const bool padding = id == problem.pad_id;
    if (lane_index() == 0) {
      if (problem.mask_type == Type::i8) {
        static_cast<int8_t*>(problem.mask)[token] = padding;
      } else {
        static_cast<int32_t*>(problem.mask)[token] = padding;
      }
    }

    const int64_t position = token % problem.length;
    for (int64_t column = lane_index() * kRun; column < problem.width; column += kWarpSize * kRun) {
      float values[kRun] = {};
      if (!padding) {
        const auto codes =
            Packet<int8_t, kRun>::read(problem.token_table, id * problem.width + column);
        read_floats<__half>(values, problem.position_table, position * problem.width + column);
#pragma unroll
        for (int i = 0; i < kRun; ++i) values[i] += codes[i] * problem.token_scale;
      }
      write_floats<__half>(values, problem.output, token * problem.width + column);
    }
  }
};

template <int kRun>
void embed(const EmbeddingProblem& problem, cudaStream_t stream) {
  using Kernel = EmbeddingKernel<kRun>;
  launch(Kernel{problem}, ceil_div(problem.tokens, Kernel::kTokensPerBlock), 0, stream);
}

const char* vector_refusal(const EmbeddingProblem& problem) {
  if (problem.width % 8 != 0) return "the width is not a multiple of 8";
  if (!aligned({problem.token_table, problem.position_table, problem.output}, 16)) {
    return "an array is not aligned to 16 bytes";
  }
  return nullptr;
}

}  // namespace

const Implementations<EmbeddingProblem>& embedding_implementations() {
  static const Implementations<EmbeddingProblem> list = {
      {"embedding_vector", embed<8>, vector_refusal},
      {"embedding_general", embed<1>},
  };
  return list;
}

}  // namespace cuinfer
