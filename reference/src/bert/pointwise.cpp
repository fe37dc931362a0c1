// The steps in which each output element comes from one input element.
#include <algorithm>
#include <cmath>
#include <vector>

#include <cuinfer_reference/activation.h>
#include <cuinfer_reference/arithmetic.h>
#include <cuinfer_reference/bert.h>

#include "inputs.h"

namespace cuinfer::reference::bert {
namespace {

// d * sqrt(H). The root may or may not be rounded to fp32 before the product is.
Bounded embedding_step(const Embedding& op) {
  if (!op.scaled) return {op.dequant_scale};
  const double root = std::sqrt(static_cast<double>(op.hidden));
  return multiply({op.dequant_scale}, {root, std::abs(to_fp32(root) - root)});
}

}  // namespace

void TokenMatrix::read(int64_t row, int64_t first_column, std::span<double> out) const {
  if (!col32) return data.read(row * columns + first_column, 1, out);
  for (int64_t column = first_column; !out.empty();) {
    const int64_t count = std::min(32 - column % 32, std::ssize(out));
    data.read(32 * rows * (column / 32) + 32 * row + column % 32, 1, out.first(count));
    out = out.subspan(count);
    column += count;
  }
}

void embedding(const Embedding& op, Rows rows, std::span<Bounded> output,
               std::span<Bounded> pad_mask) {
  const Bounded step = embedding_step(op);
  std::vector<double> codes(op.hidden);
  std::vector<double> position(op.hidden);
  for (int64_t i = 0; i < rows.size(); ++i) {
    const int64_t token = rows.begin + i;
    const auto word = static_cast<int64_t>(op.tokens[token]);
    const std::span<Bounded> out = output.subspan(i * op.hidden, op.hidden);
    pad_mask[i] = {word == op.pad_id ? 1.0 : 0.0};
    if (word == op.pad_id) {
      std::ranges::fill(out, Bounded{});
      continue;
    }
    op.token_emb.read(word * op.hidden, 1, codes);
    op.pos_emb.read(token % op.seq_len * op.hidden, 1, position);
    for (int64_t j = 0; j < op.hidden; ++j) out[j] = multiply_add({codes[j]}, step, {position[j]});
  }
}

void arrange_qkv(const ArrangeQkv& op, int part, Rows rows, std::span<Bounded> output) {
  const auto [batch, heads, seq_len, width] = op.shape;
  std::vector<double> codes(width);
  std::vector<double> bias;
  for (int64_t i = 0; i < rows.size(); ++i) {
    const int64_t row = rows.begin + i;
    const int64_t position = row % seq_len;
    const int64_t column = (part * heads + row / seq_len % heads) * width;
    if (i == 0 || position == 0) bias = read_vector(op.bias, column, width);
    op.input.read(row / seq_len / heads * seq_len + position, column, codes);
    for (int64_t e = 0; e < width; ++e) {
      output[i * width + e] =
          quantise(multiply_add({op.dequant_scale}, {codes[e]}, {bias[e]}), op.quant_scale);
    }
  }
}

void arrange_output(const ArrangeOutput& op, Rows rows, std::span<Bounded> output) {
  const auto [batch, heads, seq_len, width] = op.shape;
  std::vector<double> codes(width);
  auto next = output.begin();
  for (int64_t token = rows.begin; token < rows.end; ++token) {
    for (int64_t head = 0; head < heads; ++head) {
      const int64_t row = (token / seq_len * heads + head) * seq_len + token % seq_len;
      op.input.read(row * width, 1, codes);
      for (const double code : codes) {
        *next++ = quantise(multiply({op.dequant_scale}, {code}), op.quant_scale);
      }
    }
  }
}

void bias_gelu(const BiasGelu& op, Rows rows, std::span<Bounded> output) {
  const int64_t width = op.input.columns;
  const std::vector<double> bias = read_vector(op.bias, 0, width);
  std::vector<double> codes(width);
  for (int64_t i = 0; i < rows.size(); ++i) {
    const std::span<Bounded> out = output.subspan(i * width, width);
    op.input.read(rows.begin + i, 0, codes);
    for (int64_t j = 0; j < width; ++j) {
      out[j] = multiply_add({op.dequant_scale}, {codes[j]}, {bias[j]});
    }
    activate(Activation::gelu, Accuracy::coarse, out);
    for (Bounded& element : out) element = quantise(element, op.quant_scale);
  }
}

}  // namespace cuinfer::reference::bert
