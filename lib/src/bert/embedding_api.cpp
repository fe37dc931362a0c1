#include <cmath>

#include <ixinfer/bert.h>

#include "bert/embedding.h"

using namespace cuinfer;

namespace {

cuinferStatus_t embed(Type mask_type, const void* token_emb, const void* pos_emb,
                      const void* tokens, void* output, void* pad_mask, int pad_id, int batch_size,
                      int seq_len, int hidden_dim, cudaStream_t stream, int multilg_type,
                      float dequant_scale, bool scaled) {
  return compute_call([&] {
    CUINFER_REQUIRE_SIZE(batch_size);
    CUINFER_REQUIRE_SIZE(seq_len);
    CUINFER_REQUIRE_SIZE(hidden_dim);
    if (multilg_type != 0) {
      fail(CUINFER_STATUS_NOT_SUPPORTED, "multilg_type %d is not 0", multilg_type);
    }
    const int64_t count = element_count({batch_size, seq_len});
    if (count == 0) return;
    CUINFER_REQUIRE_POINTER(tokens);
    CUINFER_REQUIRE_POINTER(pad_mask);
    if (element_count({count, hidden_dim}) > 0) {  // with no width there is still a mask to write
      CUINFER_REQUIRE_POINTER(token_emb);
      CUINFER_REQUIRE_POINTER(pos_emb);
      CUINFER_REQUIRE_POINTER(output);
    }
    embedding_implementations().run(
        {.tokens = count,
         .length = seq_len,
         .width = hidden_dim,
         .ids = static_cast<const int32_t*>(tokens),
         .pad_id = pad_id,
         .token_table = token_emb,
         .token_scale =
             scaled ? dequant_scale * std::sqrt(static_cast<float>(hidden_dim)) : dequant_scale,
         .position_table = pos_emb,
         .output = output,
         .mask = pad_mask,
         .mask_type = mask_type},
        stream);
  });
}

}  // namespace

cuinferStatus_t cuinferEncEmbI8I(const void* token_emb, const void* pos_emb, const void* tokens,
                                 void* output, void* pad_mask, int pad_id, int batch_size,
                                 int seq_len, int hidden_dim, cudaStream_t stream,
                                 const void* /*lang_emb*/, const void* /*lang_id*/,
                                 int multilg_type, float dequant_scale, bool scaled) {
  return embed(Type::i32, token_emb, pos_emb, tokens, output, pad_mask, pad_id, batch_size, seq_len,
               hidden_dim, stream, multilg_type, dequant_scale, scaled);
}

cuinferStatus_t cuinferEncEmbI8I_M8I(const void* token_emb, const void* pos_emb, const void* tokens,
                                     void* output, void* pad_mask, int pad_id, int batch_size,
                                     int seq_len, int hidden_dim, cudaStream_t stream,
                                     const void* /*lang_emb*/, const void* /*lang_id*/,
                                     int multilg_type, float dequant_scale, bool scaled) {
  return embed(Type::i8, token_emb, pos_emb, tokens, output, pad_mask, pad_id, batch_size, seq_len,
               hidden_dim, stream, multilg_type, dequant_scale, scaled);
}
