// The masked softmax, and the fused attention that contains it.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <vector>

#include <cuinfer_reference/arithmetic.h>
#include <cuinfer_reference/bert.h>
#include <cuinfer_reference/product.h>
#include <cuinfer_reference/row.h>

#include "inputs.h"

namespace cuinfer::reference::bert {
namespace {

// Bounds the logits that are held at one time, however long the sequence.
constexpr int64_t kQueriesAtOnce = 128;

// What to add to a sequence's logits for softmax_row(): NaN at a masked key, else 0.
std::vector<double> key_marks(const Array& mask, int64_t sequence, int64_t seq_len) {
  std::vector<double> marks = read_vector(mask, sequence * seq_len, seq_len);
  for (double& mark : marks) mark = mark != 0 ? NAN : 0;
  return marks;
}

// Calls use(head, part) for parts of `rows` that lie within one head. Heads count across the batch.
template <class Use>
void for_each_part(Rows rows, int64_t seq_len, Use use) {
  for (int64_t begin = rows.begin; begin < rows.end;) {
    const int64_t head = begin / seq_len;
    const int64_t end = std::min({rows.end, (head + 1) * seq_len, begin + kQueriesAtOnce});
    use(head, Rows{begin, end});
    begin = end;
  }
}

// The quantiser's last step: the floor of `shifted`, which already has the 1/2 added, as a code.
template <class Real>
int floor_to_code(Real shifted) {
  const Real clamped = std::min<Real>(std::max<Real>(std::isnan(shifted) ? 0 : shifted, -127), 127);
  const int whole = static_cast<int>(clamped);
  return whole - static_cast<int>(static_cast<Real>(whole) > clamped);
}

// The code that is stored for a result of quantise().
int stored_code(double value) { return floor_to_code(value + 0.5); }

Bounded requantise(int64_t sum, float multiplier) {
  return quantise({to_fp32(static_cast<double>(sum))}, multiplier);
}

// The quantiser is monotonic, so a sum within `slack` gives a result between those of its two ends.
Bounded requantise(int64_t sum, int64_t slack, float multiplier) {
  if (slack == 0) return requantise(sum, multiplier);
  const auto end = [&](int64_t value) {
    const double codes = requantise(value, multiplier).value;
    return std::isfinite(codes) ? codes : stored_code(codes);
  };
  const double low = end(sum - slack);
  const double high = end(sum + slack);
  return {(low + high) / 2, (high - low) / 2};
}

// Some queries of one head.
class QueryBlock {
 public:
  QueryBlock(const Attention& op, int64_t head, Rows rows)
      : op_(op),
        keys_(op.shape.seq_len),
        width_(op.shape.head_dim),
        head_start_(head * keys_ * width_),
        queries_(rows.size()),
        multiplier_(
            static_cast<float>(double{op.qmax} * op.kmax /
                               (127.0 * op.qkmax * std::sqrt(static_cast<double>(width_))))),
        marks_(key_marks(op.mask, head / op.shape.heads, keys_)),
        dots_(queries_ * keys_),
        z_(keys_) {
    integer_product(row_major(op.q, queries_, width_, rows.begin * width_),
                    row_major(op.k, keys_, width_, head_start_), dots_);
  }

  void logits(std::span<Bounded> z) const {
    std::ranges::transform(dots_, z.begin(),
                           [&](int32_t dot) { return requantise(dot, multiplier_); });
  }

  void probabilities(std::span<Bounded> p) {
    for (int64_t i = 0; i < queries_; ++i) softmax(i, p.subspan(i * keys_, keys_));
    for (Bounded& element : p) element = quantise(element, probability_scale());
  }

  void context(std::span<Bounded> c) {
    std::vector<Bounded> p(keys_);
    std::vector<int8_t> codes(queries_ * keys_);
    std::vector<int64_t> slack(c.size());
    const float scale = probability_scale();
    for (int64_t i = 0; i < queries_; ++i) {
      softmax(i, p);
      for (int64_t j = 0; j < keys_; ++j) {
        if (reach(p[j]) * scale < 0.499) continue;  // most are far from the first boundary
        const auto [value, bound] = quantise(p[j], scale);
        const int code = stored_code(value);
        codes[i * keys_ + j] = static_cast<int8_t>(code);
        // A value on a tie counts as near a boundary even if nothing else is uncertain.
        const int doubt = stored_code(value + bound) - stored_code(value - bound - 0x1p-40);
        if (doubt > 0) add_slack(j, doubt, std::span(slack).subspan(i * width_, width_));
      }
    }
    std::vector<int32_t> sums(c.size());
    integer_product(row_major({codes.data(), Type::i8}, queries_, keys_),
                    row_major(op_.v, keys_, width_, head_start_).transposed(), sums);
    const auto multiplier = static_cast<float>(double{op_.smax} * op_.vmax / (127.0 * op_.rmax));
    for (size_t i = 0; i < c.size(); ++i) c[i] = requantise(sums[i], slack[i], multiplier);
  }

 private:
  float probability_scale() const { return 127 / op_.smax; }

  void softmax(int64_t query, std::span<Bounded> p) {
    const int32_t* dots = &dots_[query * keys_];
    const float multiplier = multiplier_;
    for (size_t j = 0; j < z_.size(); ++j) {
      z_[j] = floor_to_code(static_cast<float>(dots[j]) * multiplier + 0.5F) + marks_[j];
    }
    softmax_row(z_, op_.qkmax / 127, p);
  }

  // A probability that may be `doubt` codes off moves each sum by as many times the key's value.
  void add_slack(int64_t key, int doubt, std::span<int64_t> slack) const {
    const std::vector<double> values = read_vector(op_.v, head_start_ + key * width_, width_);
    for (int64_t e = 0; e < width_; ++e) slack[e] += doubt * std::abs(static_cast<int>(values[e]));
  }

  const Attention& op_;
  int64_t keys_, width_, head_start_, queries_;
  float multiplier_;  // from a dot product to a logit's code
  std::vector<double> marks_;
  std::vector<int32_t> dots_;
  std::vector<double> z_;
};

template <class Step>
void run_blocks(const Attention& op, Rows rows, int64_t width, std::span<Bounded> out, Step step) {
  for_each_part(rows, op.shape.seq_len, [&](int64_t head, Rows part) {
    QueryBlock block(op, head, part);
    (block.*step)(out.subspan((part.begin - rows.begin) * width, part.size() * width));
  });
}

}  // namespace

void masked_softmax(const MaskedSoftmax& op, Rows rows, std::span<Bounded> output) {
  std::vector<double> logits(op.seq_len);
  for_each_part(rows, op.seq_len, [&](int64_t head, Rows part) {
    const std::vector<double> marks = key_marks(op.mask, head / op.heads, op.seq_len);
    for (int64_t row = part.begin; row < part.end; ++row) {
      const std::span<Bounded> p = output.subspan((row - rows.begin) * op.seq_len, op.seq_len);
      op.correlation.read(row * op.seq_len, 1, logits);
      for (int64_t j = 0; j < op.seq_len; ++j) logits[j] += marks[j];
      softmax_row(logits, op.dequant_scale, p);
      for (Bounded& element : p) element = quantise(element, op.quant_scale);
    }
  });
}

void attention_logits(const Attention& op, Rows rows, std::span<Bounded> z) {
  run_blocks(op, rows, op.shape.seq_len, z, &QueryBlock::logits);
}

void attention_probabilities(const Attention& op, Rows rows, std::span<Bounded> p) {
  run_blocks(op, rows, op.shape.seq_len, p, &QueryBlock::probabilities);
}

void attention(const Attention& op, Rows rows, std::span<Bounded> c) {
  run_blocks(op, rows, op.shape.head_dim, c, &QueryBlock::context);
}

}  // namespace cuinfer::reference::bert
