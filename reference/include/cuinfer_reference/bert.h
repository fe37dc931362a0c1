// The steps of an int8 BERT encoder. ixinfer/bert.h gives each formula.
//
// Every function computes some rows of its result, in row-major order whatever the stored layout,
// into a span that holds exactly those rows. An int8 result is in codes, before the quantiser's
// rounding and clamp (Rounding::half_up_127). Optional arrays may be null.
#pragma once

#include <cstdint>
#include <span>

#include <cuinfer_reference/bounded.h>
#include <cuinfer_reference/element.h>

namespace cuinfer::reference::bert {

// A dense matrix, row-major or in strips of 32 columns.
struct TokenMatrix {
  Array data;
  int64_t rows = 0;
  int64_t columns = 0;
  bool col32 = false;

  void read(int64_t row, int64_t first_column, std::span<double> out) const;
};

struct HeadShape {
  int64_t batch = 0;
  int64_t heads = 0;
  int64_t seq_len = 0;
  int64_t head_dim = 0;
};

struct Embedding {
  Array token_emb;
  Array pos_emb;
  Array tokens;
  int64_t pad_id = 0;
  int64_t seq_len = 0;
  int64_t hidden = 0;
  float dequant_scale = 1;
  bool scaled = false;
};

// Rows are tokens. `pad_mask` has one element a row.
void embedding(const Embedding& op, Rows rows, std::span<Bounded> output,
               std::span<Bounded> pad_mask);

// All seven layer norms: x = d * input + residual + colsum, where an fp16 input has d = 1.
struct ResidualNorm {
  TokenMatrix input;
  Array residual;
  Array colsum;
  Array scale;
  Array bias;
  Array residual_bias;
  float dequant_scale = 1;
  float quant_scale = 1;
  bool post_ln = true;
};

// Rows are tokens. This one gives y itself, for the functions with an fp16 output.
void residual_norm(const ResidualNorm& op, Rows rows, std::span<Bounded> output);
void residual_norm_quantised(const ResidualNorm& op, Rows rows, std::span<Bounded> output,
                             std::span<Bounded> new_residual);

struct ArrangeQkv {
  TokenMatrix input;  // [T,3H]
  Array bias;
  HeadShape shape;
  float dequant_scale = 1;
  float quant_scale = 1;
};

// `part` is 0, 1 or 2 for query, key or value. Rows are (batch, head, position), head_dim wide.
void arrange_qkv(const ArrangeQkv& op, int part, Rows rows, std::span<Bounded> output);

struct ArrangeOutput {
  Array input;
  HeadShape shape;
  float dequant_scale = 1;
  float quant_scale = 1;
};

// Rows are tokens.
void arrange_output(const ArrangeOutput& op, Rows rows, std::span<Bounded> output);

struct BiasGelu {
  TokenMatrix input;
  Array bias;
  float dequant_scale = 1;
  float quant_scale = 1;
};

// Rows are tokens.
void bias_gelu(const BiasGelu& op, Rows rows, std::span<Bounded> output);

struct MaskedSoftmax {
  Array correlation;  // int8 or int32
  Array mask;
  int64_t heads = 0;
  int64_t seq_len = 0;
  float dequant_scale = 1;
  float quant_scale = 1;
};

// Rows are (batch, head, query), seq_len wide.
void masked_softmax(const MaskedSoftmax& op, Rows rows, std::span<Bounded> output);

struct Attention {
  Array q;
  Array k;
  Array v;
  Array mask;
  HeadShape shape;
  float qmax = 1;
  float kmax = 1;
  float vmax = 1;
  float smax = 1;
  float qkmax = 1;
  float rmax = 1;
};

// Rows are (batch, head, query): seq_len wide for the two inner results, head_dim wide for c.
void attention_logits(const Attention& op, Rows rows, std::span<Bounded> z);
void attention_probabilities(const Attention& op, Rows rows, std::span<Bounded> p);
void attention(const Attention& op, Rows rows, std::span<Bounded> c);

struct Viterbi {
  Array emissions;
  Array mask;
  Array start_transitions;
  Array transitions;
  Array end_transitions;
  int64_t seq_len = 0;
  int64_t tags = 0;
};

// Rows are sequences. Every fp32 step is fixed, so every bound is zero.
void viterbi(const Viterbi& op, Rows rows, std::span<Bounded> path);

}  // namespace cuinfer::reference::bert
