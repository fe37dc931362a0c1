/* The steps of an int8 BERT encoder, apart from its matrix products. They need no handle.
 *
 * Sizes: B sequences of S tokens, T = B * S, token t = b * S + s; N heads of width D, H = N * D.
 *
 * Q(x; q) = floor(x * q + 0.5) clamped to +-127, as int8. The product and the sum are two fp32
 * steps, so ties go up. NaN gives 0. -128 is read as it is, but never written.
 *
 * Both scales multiply. For values within +-a, q = quant_scale = 127 / a and d = dequant_scale =
 * a / 127. Mind their order, which differs between functions.
 *
 * COL32 cuts a [T,C] matrix into strips of 32 columns: (t,c) is at 32 * T * (c / 32) + 32 * t +
 * c % 32. in_col32 applies to the integer input and out_col32 to the int8 output, never to fp16 or
 * per-head arrays. C must then be a multiple of 32.
 *
 * In a padding mask [B,S], non-zero means padding.
 *
 * Guess: floating arrays are fp16, except in ViterbiDecode. They are widened to fp32, and rounded
 * once when stored. */
#ifndef CUINFER_BERT_H_
#define CUINFER_BERT_H_

#include "core.h"

CUINFER_BEGIN_DECLARATIONS

/* Embeddings. token_emb is int8 [vocabulary,H], pos_emb fp16 [S,H], tokens int32 [B,S], output fp16
 * [B,S,H]. With w = tokens[b,s] and c = sqrt(H) if scaled, else 1:
 *   output[b,s,j] = token_emb[w,j] * (d * c) + pos_emb[s,j], or 0 if w is pad_id
 *   pad_mask[b,s] = 1 if w is pad_id, else 0
 * Other token ids must be in the vocabulary, which is not checked. lang_emb and lang_id are not
 * read, and a multilg_type other than 0 is NOT_SUPPORTED. pad_mask is int32; in the _M8I form it is
 * int8 (a guess). It is written even if H is 0. */
cuinferStatus_t cuinferEncEmbI8I(const void* token_emb, const void* pos_emb, const void* tokens,
                                 void* output, void* pad_mask, int pad_id, int batch_size,
                                 int seq_len, int hidden_dim, cudaStream_t stream,
                                 const void* lang_emb, const void* lang_id, int multilg_type,
                                 float dequant_scale, bool scaled);
cuinferStatus_t cuinferEncEmbI8I_M8I(const void* token_emb, const void* pos_emb, const void* tokens,
                                     void* output, void* pad_mask, int pad_id, int batch_size,
                                     int seq_len, int hidden_dim, cudaStream_t stream,
                                     const void* lang_emb, const void* lang_id, int multilg_type,
                                     float dequant_scale, bool scaled);

/* Seven layer norms. Each forms a row x of a [T,H] matrix and computes, in fp32,
 *   y = scale * (x - mean) / sqrt(variance + 1e-12) + bias
 * Those with an int8 output write Q(y; q), and a new fp16 residual
 *   r = (is_post_ln ? y : x) + residual_bias
 * residual_bias is no part of x: it is the bias of the next projection, added in advance. scale,
 * bias, residual_bias and colsum are fp16 [H]; the last two may be NULL for 0. An int8 output may
 * be the input if that is int8 too and their layouts agree. */

/* x = input (fp16), and r replaces it. */
cuinferStatus_t cuinferLayernormResualI8O(int token_num, int hidden_size, cudaStream_t stream,
                                          void* input, void* output, const void* scale,
                                          const void* bias, const void* residual_bias,
                                          float quant_scale, bool is_post_ln, bool out_col32);

/* x = input (fp16). r goes to residual_out, which may be input. Guess: always post-LN. */
cuinferStatus_t cuinferLayernormResidualI8OFO(const void* input, const void* scale,
                                              const void* bias, const void* residual_bias,
                                              void* output, void* residual_out, int token_num,
                                              int hidden_size, float quant_scale,
                                              cudaStream_t stream);

/* x = d * input (int8) + residual + colsum, and r replaces residual. */
cuinferStatus_t cuinferResidualBiasLnI8II8O(const void* input, const void* scale, const void* bias,
                                            const void* residual_bias, void* output, void* residual,
                                            int batch_tokens, int hidden_size, float dequant_scale,
                                            float quant_scale, cudaStream_t stream, bool is_post_ln,
                                            bool in_col32, bool out_col32,
                                            const void* colsum CUINFER_DEFAULT(nullptr));

/* Guess: the same, but r goes to residual_out, which may be residual. */
cuinferStatus_t cuinferResidualBiasLnI8II8OF(const void* input, const void* scale, const void* bias,
                                             const void* residual_bias, void* output,
                                             void* residual, void* residual_out, int batch_tokens,
                                             int hidden_size, float dequant_scale,
                                             float quant_scale, cudaStream_t stream,
                                             bool is_post_ln,
                                             const void* colsum CUINFER_DEFAULT(nullptr));

/* x = d * input (int32, rounded to fp32) + residual + colsum, and r replaces residual. */
cuinferStatus_t cuinferResidualBiaslnI32II8O(const void* input, const void* scale, const void* bias,
                                             const void* residual_bias, void* output,
                                             void* residual, int batch_tokens, int hidden_size,
                                             float dequant_scale, float quant_scale,
                                             cudaStream_t stream, bool is_post_ln, bool in_col32,
                                             bool out_col32, const void* colsum);

/* Guess: x = d * input (int8) + residual. output = y, as fp16, and may be residual. */
cuinferStatus_t cuinferResidualBiaslnI8I(const void* input, const void* scale, const void* bias,
                                         const void* residual, void* output, int batch_tokens,
                                         int hidden_size, float dequant_scale, cudaStream_t stream);

/* x = d * input (int32) + residual + colsum. output = y, as fp16, and may be residual. */
cuinferStatus_t cuinferResidualBiaslnI32I(const void* input, const void* scale, const void* bias,
                                          const void* residual, void* output, int batch_tokens,
                                          int hidden_size, float dequant_scale, cudaStream_t stream,
                                          bool in_col32, const void* colsum);

/* Splits the fused projection into heads. ori_qkv is int8 [T,3,N,D], which in_col32 sees as [T,3H].
 * qkv_bias is fp16 [3,N,D], or NULL for 0. S is batch_seq_len. For p = query, key, value:
 *   out_p[b,n,s,e] = Q(d * ori_qkv[t,p,n,e] + qkv_bias[p,n,e]; q)
 * out_p starts at new_qkv + p * max_batch_dim. That spacing must be at least T * H, and the gaps
 * are left untouched. */
cuinferStatus_t cuinferArrangeEncselfQkvI8II8O(int batch_token_num, int hidden_size,
                                               cudaStream_t stream, const void* ori_qkv,
                                               const void* qkv_bias, void* new_qkv,
                                               int max_batch_dim, int batch_seq_len,
                                               int dim_per_head, int head_num, float quant_scale,
                                               float dequant_scale, bool in_col32);

/* The same, into three arrays. max_batch_dim is ignored. */
cuinferStatus_t cuinferArrangeEncselfQkvSepI8II8O(int batch_token_num, int hidden_size,
                                                  cudaStream_t stream, const void* ori_qkv,
                                                  const void* qkv_bias, void* new_q, void* new_k,
                                                  void* new_v, int max_batch_dim, int batch_seq_len,
                                                  int dim_per_head, int head_num, float quant_scale,
                                                  float dequant_scale);

/* Softmax over the keys j of correlation [B,N,S,S]; outputs is int8, of the same shape:
 *   outputs[b,n,i,j] = Q(softmax over unmasked j of (d * correlation[b,n,i,j]); q)
 * Masked keys give 0, and so does a row with every key masked. Padded queries are computed like any
 * other. The mask may be NULL. 1 / sqrt(D) is left to the caller.
 * In the I8 form correlation and the mask are int8, and outputs may be correlation. In the I32 form
 * both are int32 (for the mask, a guess), and outputs that is correlation gives BAD_PARAM. */
cuinferStatus_t cuinferCorrelationSoftmaxEncselfI8II8O(int batch_size, int batch_seq_len,
                                                       int head_num, cudaStream_t stream,
                                                       void* correlation,
                                                       const void* src_padding_mask, void* outputs,
                                                       float quant_scale, float dequant_scale);
cuinferStatus_t cuinferCorrelationSoftmaxEncselfI32II8O(int batch_size, int batch_seq_len,
                                                        int head_num, cudaStream_t stream,
                                                        void* correlation,
                                                        const void* src_padding_mask, void* outputs,
                                                        float quant_scale, float dequant_scale);

/* Joins the heads again. ori_q is int8 [B,N,S,D], new_q int8 [T,H], and S is beam_size:
 *   new_q[t, n * D + e] = Q(d * ori_q[b,n,s,e]; q) */
cuinferStatus_t cuinferArrangeAttenOutputI8II8O(int batch_token_num, int hidden_size,
                                                cudaStream_t stream, const void* ori_q, void* new_q,
                                                int beam_size, int dim_per_head, int head_num,
                                                float quant_scale, float dequant_scale,
                                                bool out_col32);

/* output[t,j] = Q(GELU(d * input[t,j] + bias[j]); q), with the tanh form of GELU. input and output
 * are int8 [T,feature_dim], and may be one array if their layouts agree. bias is fp16, or NULL. */
cuinferStatus_t cuinferBiasGeluI8II8O(int batch_token_num, cudaStream_t stream, void* input,
                                      void* output, const void* bias, int feature_dim,
                                      float dequant_scale, float quant_scale, bool in_col32,
                                      bool out_col32);

/* Attention on int8 [B,N,S,D] arrays; c may be q. mask is int8 [B,S], or NULL. Guess: it equals the
 * unfused int8 steps, with these roundings:
 *   Z[i,j] = Q(sum over e of q[i,e] * k[j,e]; qmax * kmax / (127 * qkmax * sqrt(D)))
 *   P      = the softmax above of Z, with d = qkmax / 127 and q = 127 / smax
 *   c[i,e] = Q(sum over j of P[i,j] * v[j,e]; smax * vmax / (127 * rmax))
 * The scalars are ranges (amax), finite and positive: of q, k and v, of the probabilities (smax),
 * of the logits after 1 / sqrt(D) (qkmax) and of the result (rmax). P is not normalised again after
 * its rounding: with smax = 1, even attention over more than 254 keys gives all zeros. A
 * probability that is within fp32 error of a tie may be rounded either way. */
cuinferStatus_t cuinferFusedMultiHeadAttentionI8(cudaStream_t stream, void* q, void* k, void* v,
                                                 void* mask, void* c, int batch_size, int head_num,
                                                 int seq_len, int head_dim, float qmax, float kmax,
                                                 float vmax, float smax, float qkmax, float rmax);

/* The best tag path of a linear-chain CRF with K >= 1 tags. emissions E is fp32 [B,S,K],
 * transitions A fp32 [K,K] (from row to column), start and end fp32 [K]. Only output, int32 [B,S],
 * is written. If that is not empty, a num_tags of 0 is BAD_PARAM.
 *   score[0,j] = start[j] + E[0,j]
 *   score[s,j] = max over i of ((score[s-1,i] + A[i,j]) + E[s,j])
 * The last tag maximises score[L-1,j] + end[j]. Ties go to the lowest tag; positions from L on get
 * 0. Guess: mask is int8 [B,S] of either polarity, and L is the length of the leading run that is
 * zero or non-zero like mask[b,0]. A NULL mask gives L = S. */
cuinferStatus_t cuinferViterbiDecode(cudaStream_t stream, int batch_size, int seq_len, int num_tags,
                                     void* emissions, void* mask, void* start_transitions,
                                     void* transitions, void* end_transitions, void* output);

CUINFER_END_DECLARATIONS

#endif /* CUINFER_BERT_H_ */
