#include "bert/viterbi.h"

#include "device/reduce.h"

namespace cuinfer {
namespace {

constexpr int kViterbiSharedLimit = 48 * 1024;

// Working memory for one sequence, in 4-byte words: two rows of scores and a back-pointer for each
// position and tag. On chip it also holds the transitions; the emissions start in the
// back-pointers' place, so that no step waits for global memory.
CUINFER_HOST_DEVICE int64_t working_words(const ViterbiProblem& problem, bool on_chip) {
  return (int64_t{2} + problem.length + (on_chip ? problem.tags : 0)) * problem.tags;
}

// A block decodes a sequence, with a thread for each tag that a path can arrive at.
template <int kBlockThreads, bool kOnChip>
struct ViterbiKernel {
  static constexpr int kThreads = kBlockThreads;
  static constexpr int kBlocksPerMultiprocessor = 4;

  ViterbiProblem problem;
  float* scratch;

  CUINFER_DEVICE int live_length(int64_t sequence) const {
    if (!problem.mask) return problem.length;
    const int8_t* mask = problem.mask + sequence * problem.length;
    int length = problem.length;
    for (int64_t s = thread_index(); s < length; s += kThreads) {
      if ((mask[s] != 0) != (mask[0] != 0)) length = static_cast<int>(s);
    }
    return -reduce<kThreads>(-length, Max{});
  }

  // The first index with the highest score(index).
  template <class Score>
  CUINFER_DEVICE int best_tag(float& best, Score score) const {
    int tag = 0;
    best = score(0);
#pragma unroll 4
    for (int i = 1; i < problem.tags; ++i) {
      const float candidate = score(i);
      if (candidate > best) {
        best = candidate;
        tag = i;
      }
    }
    return tag;
  }

  CUINFER_DEVICE void decode(int64_t sequence, float* memory) const {
    const int64_t tags = problem.tags;
    const int length = live_length(sequence);
    float* scores = memory;
    float* next_scores = memory + tags;
    float* steps = memory + 2 * tags;
    const float* emissions = problem.emissions + sequence * problem.length * tags;
    const float* transitions = problem.transitions;
    for (int64_t j = thread_index(); j < tags; j += kThreads) {
      scores[j] = problem.start[j] + emissions[j];
    }
    if constexpr (kOnChip) {
      float* transitions_on_chip = steps + problem.length * tags;
      for (int i = thread_index(); i < tags * tags; i += kThreads) {
        transitions_on_chip[i] = transitions[i];
      }
#pragma unroll 8
      for (int i = thread_index(); i < length * tags; i += kThreads) steps[i] = emissions[i];
      transitions = transitions_on_chip;
      emissions = steps;
    }
    sync_block();

    for (int s = 1; s < length; ++s) {
      for (int64_t j = thread_index(); j < tags; j += kThreads) {
        const float emission = emissions[s * tags + j];
        float best;
        const int from = best_tag(
            best, [&](int i) { return (scores[i] + transitions[i * tags + j]) + emission; });
        next_scores[j] = best;
        steps[s * tags + j] = float_of(from);
      }
      float* const spare = scores;
      scores = next_scores;
      next_scores = spare;
      sync_block();
    }

    int32_t* output = problem.output + sequence * problem.length;
    for (int64_t s = int64_t{length} + thread_index(); s < problem.length; s += kThreads) {
      output[s] = 0;
    }
    if (thread_index() == 0) {
      float best;
      int tag = best_tag(best, [&](int i) { return scores[i] + problem.end[i]; });
      for (int s = length - 1; s > 0; --s) {
        output[s] = tag;
        tag = static_cast<int>(bits_of(steps[s * tags + tag]));
      }
      output[0] = tag;
    }
    sync_block();  // the next sequence takes over the memory
  }

  CUINFER_DEVICE void operator()() const {
    float* memory =
        kOnChip ? shared_memory<float>() : scratch + block_index() * working_words(problem, false);
    for (int64_t sequence = block_index(); sequence < problem.batch; sequence += block_count()) {
      decode(sequence, memory);
    }
  }
};

void viterbi_on_chip(const ViterbiProblem& problem, cudaStream_t stream) {
  launch(ViterbiKernel<kWarpSize, true>{problem}, problem.batch,
         static_cast<int>(4 * working_words(problem, true)), stream);
}

void viterbi_general(const ViterbiProblem& problem, cudaStream_t stream) {
  using Kernel = ViterbiKernel<256, false>;
  const int blocks =
      least(problem.batch, Kernel::kBlocksPerMultiprocessor * current_card().multiprocessors);
  const Scratch scratch(4 * working_words(problem, false) * blocks, stream);
  launch(Kernel{problem, scratch.as<float>()}, blocks, reduce_shared_bytes(Kernel::kThreads),
         stream);
}

const char* on_chip_refusal(const ViterbiProblem& problem) {
  return working_words(problem, true) > kViterbiSharedLimit / 4
             ? "the back-pointers do not fit shared memory"
             : nullptr;
}

}  // namespace

const Implementations<ViterbiProblem>& viterbi_implementations() {
  static const Implementations<ViterbiProblem> list = {
      {"viterbi_on_chip", viterbi_on_chip, on_chip_refusal},
      {"viterbi_general", viterbi_general},
  };
  return list;
}

}  // namespace cuinfer
