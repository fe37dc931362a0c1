#include <algorithm>
#include <bit>

#include "bert/attention.h"
#include "bert/masked_softmax.h"
#include "gemm/gemm.h"

namespace cuinfer {
namespace {

// Heads go through in groups whose logits take about this much, which keeps them in L2.
constexpr int64_t kLogitBytes = int64_t{32} << 20;

GemmEpilogue quantizing(int8_t* output, int64_t row_length, int64_t head_elements, float scale) {
  return {.c = output,
          .type = Type::i8,
          .i_stride = 1,
          .j_stride = row_length,
          .batch_stride = head_elements,
          .scalars = {.alpha = std::bit_cast<uint32_t>(scale)}};
}

}  // namespace

void attention_unfused(const AttentionProblem& problem, cudaStream_t stream) {
  const int length = problem.length;
  const int width = problem.head_width;
  const int64_t all_heads = int64_t{problem.batch} * problem.heads;
  const int64_t head_logits = int64_t{length} * length;
  const int64_t head_elements = int64_t{length} * width;
  const int64_t group = std::clamp<int64_t>(kLogitBytes / head_logits, 1, all_heads);
  const Scratch scratch(group * head_logits, stream);
  auto* logits = scratch.as<int8_t>();

  for (int64_t first = 0; first < all_heads; first += group) {
    const int heads = static_cast<int>(std::min(group, all_heads - first));
    const int64_t start = first * head_elements;
    gemm_implementations().run_as_part(
        {.m = length,
         .n = length,
         .k = width,
         .batches = heads,
         .type = Type::i8,
         .a = {problem.key + start, width, head_elements, true},
         .b = {problem.query + start, width, head_elements, true},
         .epilogue = quantizing(logits, length, head_logits, problem.logit_scale)},
        stream);
    masked_softmax_implementations().run_as_part({.rows = int64_t{heads} * length,
                                                  .length = length,
                                                  .type = Type::i8,
                                                  .logits = logits,
                                                  .mask = problem.mask,
                                                  .rows_per_mask = int64_t{problem.heads} * length,
                                                  .first_row = first * length,
                                                  .output = logits,
                                                  .dequant_scale = problem.logit_step,
                                                  .quant_scale = problem.probability_scale},
                                                 stream);
    gemm_implementations().run_as_part(
        {.m = width,
         .n = length,
         .k = length,
         .batches = heads,
         .type = Type::i8,
         .a = {problem.value + start, width, head_elements, false},
         .b = {logits, length, head_logits, true},
         .epilogue =
             quantizing(problem.output + start, width, head_elements, problem.output_scale)},
        stream);
  }
}

}  // namespace cuinfer
