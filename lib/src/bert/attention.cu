#include "bert/attention.h"

#include "bert/attention_kernel.h"

namespace cuinfer {
namespace {

// Calls visit(kernel) with the kernel for the problem's head width, which is 32, 64 or 128.
template <int kWarps, class Visit>
auto with_attention_kernel(const AttentionProblem& problem, Visit visit) {
  if (problem.head_width == 32) return visit(AttentionKernel<32, kWarps>{problem});
  if (problem.head_width == 64) return visit(AttentionKernel<64, kWarps>{problem});
  return visit(AttentionKernel<128, kWarps>{problem});
}

template <int kWarps>
void attention_on_chip(const AttentionProblem& problem, cudaStream_t stream) {
  with_attention_kernel<kWarps>(problem, [&](auto kernel) {
    // With few heads, several blocks share the queries of each, and each loads all the keys.
    const int64_t heads = int64_t{problem.batch} * problem.heads;
    const int rounds = ceil_div(problem.length, kWarps * kTileQueries);
    const int64_t wanted = ceil_div(int64_t{2} * current_card().multiprocessors, heads);
    kernel.blocks_per_head = ceil_div(rounds, ceil_div(rounds, wanted));
    // From 2^-128 down every weight but the largest is 0, and a larger step could overflow.
    kernel.exponent_step = least(problem.logit_step * kLog2E, 128.0F);
    launch(kernel, heads * kernel.blocks_per_head, kernel.shared_bytes(problem.length), stream);
  });
}

template <int kWarps>
const char* on_chip_refusal(const AttentionProblem& problem) {
  if (problem.head_width != 32 && problem.head_width != 64 && problem.head_width != 128) {
    return "the head width is not 32, 64 or 128";
  }
  const auto bytes = [&](auto kernel) { return kernel.shared_bytes(problem.length); };
  if (problem.length > kMostChunks * kChunkKeys ||
      with_attention_kernel<kWarps>(problem, bytes) > current_card().shared_bytes) {
    return "a head does not fit shared memory";
  }
  if (!aligned({problem.query, problem.key, problem.value, problem.output}, 16)) {
    return "an array is not aligned to 16 bytes";
  }
  return nullptr;
}

}  // namespace

const Implementations<AttentionProblem>& attention_implementations() {
  static const Implementations<AttentionProblem> list = {
      {"attention_on_chip_4_warps", attention_on_chip<4>, on_chip_refusal<4>},
      {"attention_on_chip_8_warps", attention_on_chip<8>, on_chip_refusal<8>},
      {"attention_unfused", attention_unfused},
  };
  return list;
}

}  // namespace cuinfer
