// Dense attention with one query a sequence is decode, over a cache that has one page for each.
#include "attention/decode.h"
#include "attention/flash.h"

namespace cuinfer {
namespace {

const char* refusal(const FlashProblem& p) {
  if (p.output_type() == Type::i8) return "it does not take INT8";
  if (p.queries != 1) return "a sequence has more than one query";
  if (p.is_packed()) return "the batch is packed";
  return p.mask.data ? "it takes no mask" : nullptr;
}

// The one query stands at the last key, so causality hides nothing.
void run(const FlashProblem& p, cudaStream_t stream) {
  const DecodeProblem problem = {
      .type = p.type,
      .sequences = p.batch,
      .query_heads = p.query_heads,
      .key_heads = p.key_heads,
      .width = p.width,
      .query = {p.query.data, p.query.batch_stride, p.query.head_stride},
      .output = {p.output.data, p.output.batch_stride, p.output.head_stride},
      .cache = {PageLayout::token_major, p.key, p.value, p.keys},
      .new_token = {},
      .longest = p.keys,
      .scale = p.scale,
      .alibi = p.alibi};
  decode_implementations().run_as_part(problem, stream);
}

}  // namespace

Implementation<FlashProblem> flash_decode() { return {"flash_decode", run, refusal}; }

}  // namespace cuinfer
