#include "bert/attention.h"

#include "bert/attention_in_registers.h"
#include "bert/attention_in_shared.h"
#include "bert/attention_kernel.h"

namespace cuinfer {
namespace {

// Several blocks can share a head's rounds of queries, which helps where heads are few or would
// leave the last wave of blocks half empty. Each loads all the keys, and that takes about a round.
int blocks_for_each_head(int64_t heads, int rounds, int places) {
  const auto time = [&](int blocks) {
    return ceil_div(heads * blocks, places) * (1 + ceil_div(rounds, blocks));
  };
  int best = 1;
  for (int blocks = 2; blocks <= rounds; ++blocks) {
    if (time(blocks) < time(best)) best = blocks;
  }
  return best;
}

template <class Logits, int kWarps>
void launch_heads(const AttentionProblem& problem, cudaStream_t stream) {
  using Kernel = AttentionKernel<Logits, kWarps>;
  const Card& card = current_card();
  const int bytes = Kernel::shared_bytes(problem.length);
  const int resident = least(Kernel::kBlocksPerMultiprocessor, card.shared_bytes / bytes);
  const int64_t heads = int64_t{problem.batch} * problem.heads;
  const int blocks = blocks_for_each_head(heads, ceil_div(problem.length, Kernel::kRoundQueries),
                                          resident * card.multiprocessors);
  launch(Kernel{problem, Logits(problem), Divisor(blocks), Divisor(problem.heads)}, heads * blocks,
         bytes, stream);
}

constexpr int kRegisterWarps = 4;
constexpr int kMostKeysInRegisters = 512;

// Launches the first of these that holds a row of logits.
template <class Logits, class... Larger>
void first_that_holds(const AttentionProblem& problem, cudaStream_t stream) {
  if constexpr (sizeof...(Larger) > 0) {
    if (problem.length > Logits::kMostKeys) return first_that_holds<Larger...>(problem, stream);
  } else {
    static_assert(Logits::kMostKeys == kMostKeysInRegisters);
  }
  launch_heads<Logits, kRegisterWarps>(problem, stream);
}

template <int kWidth>
constexpr auto kInRegisters =
    first_that_holds<LogitsInRegisters<kWidth, 1, 4>, LogitsInRegisters<kWidth, 2, 6>,
                     LogitsInRegisters<kWidth, 2, 8>>;

void in_registers(const AttentionProblem& problem, cudaStream_t stream) {
  (problem.head_width == 32 ? kInRegisters<32> : kInRegisters<64>)(problem, stream);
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
  if (problem.head_width != 32 && problem.head_width != 64) return "the head width is not 32 or 64";
  if (problem.length > kMostKeysInRegisters) return "a row of logits does not fit its registers";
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
      {"attention_in_registers", in_registers, registers_refusal},
      {"attention_in_shared", in_shared, shared_refusal},
      {"attention_unfused", attention_unfused},
  };
  return list;
}

}  // namespace cuinfer
