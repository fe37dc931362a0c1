#include "bert/attention.h"

#include "bert/attention_in_registers.h"
#include "bert/attention_in_shared.h"
#include "bert/attention_kernel.h"

namespace cuinfer {
namespace {

template <class Logits, int kWarps, int kSplit = 0>
void launch_heads(const AttentionProblem& problem, cudaStream_t stream) {
  using Kernel = AttentionKernel<Logits, kWarps>;
  // With few heads, several blocks share the queries of each, and each loads all the keys.
  const int64_t heads = int64_t{problem.batch} * problem.heads;
  const int rounds = ceil_div(problem.length, kWarps * kTileQueries);
  const int64_t wanted =
      kSplit ? kSplit : ceil_div(int64_t{2} * current_card().multiprocessors, heads);
  const int blocks_per_head = ceil_div(rounds, ceil_div(rounds, wanted));
  launch(Kernel{problem, Logits(problem), blocks_per_head}, heads * blocks_per_head,
         Kernel::shared_bytes(problem.length), stream);
}

template <int kWidth, int kWarps, int kSplit>
void in_registers_of_width(const AttentionProblem& problem, cudaStream_t stream) {
  if (problem.length <= 128)
    return launch_heads<LogitsInRegisters<kWidth, 4, 2>, kWarps, kSplit>(problem, stream);
  launch_heads<LogitsInRegisters<kWidth, 12, 4>, kWarps, kSplit>(problem, stream);
}

template <int kWarps, int kSplit>
void in_registers(const AttentionProblem& problem, cudaStream_t stream) {
  in_registers_of_width<64, kWarps, kSplit>(problem, stream);
}

constexpr int kSharedWarps = 8;

// Calls visit(logits) with the type for the problem's head width, which is 32, 64 or 128.
template <class Visit>
auto with_shared_logits(const AttentionProblem& problem, Visit visit) {
  if (problem.head_width == 32) return visit(LogitsInShared<32>(problem));
  if (problem.head_width == 64) return visit(LogitsInShared<64>(problem));
  return visit(LogitsInShared<128>(problem));
}

void in_shared(const AttentionProblem& problem, cudaStream_t stream) {
  with_shared_logits(
      problem, [&](auto logits) { launch_heads<decltype(logits), kSharedWarps>(problem, stream); });
}

const char* alignment_refusal(const AttentionProblem& problem) {
  return aligned({problem.query, problem.key, problem.value, problem.output}, 16)
             ? nullptr
             : "an array is not aligned to 16 bytes";
}

const char* registers_refusal(const AttentionProblem& problem) {
  if (problem.head_width != 64) return "the head width is not 32 or 64";
  if (problem.length > 384) return "a row of logits does not fit its registers";
  return alignment_refusal(problem);
}

const char* shared_refusal(const AttentionProblem& problem) {
  if (problem.head_width != 32 && problem.head_width != 64 && problem.head_width != 128) {
    return "the head width is not 32, 64 or 128";
  }
  const auto fits = [&](auto logits) {
    using Logits = decltype(logits);
    return problem.length <= Logits::kMostKeys &&
           AttentionKernel<Logits, kSharedWarps>::shared_bytes(problem.length) <=
               current_card().shared_bytes;
  };
  if (!with_shared_logits(problem, fits)) return "a head does not fit shared memory";
  return alignment_refusal(problem);
}

}  // namespace

const Implementations<AttentionProblem>& attention_implementations() {
  static const Implementations<AttentionProblem> list = {
      {"attention_r4_2", in_registers<4, 2>, registers_refusal},
      {"attention_r4_1", in_registers<4, 1>, registers_refusal},
      {"attention_r4_3", in_registers<4, 3>, registers_refusal},
      {"attention_r8_1", in_registers<8, 1>, registers_refusal},
      {"attention_r8_3", in_registers<8, 3>, registers_refusal},
      {"attention_in_shared", in_shared, shared_refusal},
      {"attention_unfused", attention_unfused},
  };
  return list;
}

}  // namespace cuinfer
