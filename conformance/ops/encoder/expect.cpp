// EncoderProblem's expectations: each stage from the stored tensors of those before it.
#include <algorithm>
#include <cmath>
#include <vector>

#include "conformance/ops/encoder/problem.h"

namespace cuinfer::harness::fused {
namespace {

using reference::encoder::ExpectedState;
using reference::encoder::Values;

constexpr Bounded kAnything{0, HUGE_VAL};

// Tokens are numbered through the padded batch.
class Expecter {
 public:
  Expecter(const Shape& shape, const Model& model, const Tensors& tensors, const Expect& out)
      : shape_(shape),
        sizes_(model.description()),
        encoder_(model.reference()),
        tensors_(tensors),
        out_(out),
        runs_(shape.judged_runs()) {}

  // But for the hidden states, the tokens lie in one run of judged sequences.
  void expect(int64_t depth, Rows tokens) {
    if (depth > shape_.layers) {
      return for_each_sequence(tokens, [&](Rows part) { expect_hidden_states(part); });
    }
    if (depth == 0) return expect_embeddings(tokens);
    expect_layer(depth - 1, tokens);
  }

 private:
  int32_t id_at(int tensor, int64_t index) const {
    const reference::Array ids = tensors_[tensor].array();
    return ids ? static_cast<int32_t>(ids[index]) : 0;
  }

  // The real tokens of the sequence that this token is in.
  Rows real_tokens(int64_t token) const {
    const int64_t sequence = token / shape_.seq_len;
    const int64_t length = shape_.has_lengths
                               ? std::clamp<int64_t>(id_at(kLengths, sequence), 0, shape_.seq_len)
                               : shape_.seq_len;
    return {sequence * shape_.seq_len, sequence * shape_.seq_len + length};
  }

  bool is_in_tables(int64_t token) const {
    const int32_t id = id_at(kTokens, token);
    const int32_t segment = id_at(kSegments, token);
    return id >= 0 && id < sizes_.vocabulary &&
           (!shape_.has_segments || (segment >= 0 && segment < sizes_.segments));
  }

  bool is_defined(Rows real) const {
    for (int64_t token = real.begin; token < real.end; ++token) {
      if (!is_in_tables(token)) return false;
    }
    return true;
  }

  template <class Use>
  void for_each_sequence(Rows tokens, Use use) const {
    for (int64_t begin = tokens.begin; begin < tokens.end;) {
      const int64_t end = std::min(tokens.end, (begin / shape_.seq_len + 1) * shape_.seq_len);
      use(Rows{begin, end});
      begin = end;
    }
  }

  // A token's row in the copies; negative if its sequence is not judged.
  int64_t copied_row(int64_t token) const {
    int64_t before = 0;
    for (const Rows& run : runs_) {
      const int64_t offset = token - run.begin * shape_.seq_len;
      if (offset >= 0 && offset < run.size() * shape_.seq_len) return before + offset;
      before += run.size() * shape_.seq_len;
    }
    return -1;
  }

  int64_t width_of(int place) const { return tensors_[place].spec().axes.back().size; }

  // From this token on.
  reference::Array stored(int place, int64_t token) const {
    const HostTensor& tensor = tensors_[place];
    if (tensor.spec().absent) return {};
    const Type type = tensor.spec().type;
    return {tensor.bytes().data() + copied_row(token) * width_of(place) * size_of(type), type};
  }

  reference::encoder::State stored_state(int sums, Rows tokens) const {
    return {tokens.size(), stored(sums, tokens.begin), stored(sums + kCodes, tokens.begin),
            stored(sums + kMoments, tokens.begin)};
  }

  // Padding is zeros, and a sequence with an id outside its table is anything.
  void apply_lengths(Rows tokens, Values& values) const {
    const int64_t width = std::ssize(values) / tokens.size();
    const auto row = [&](int64_t token) { return values.begin() + (token - tokens.begin) * width; };
    for_each_sequence(tokens, [&](Rows part) {
      const Rows real = real_tokens(part.begin);
      const int64_t padding = std::clamp(real.end, part.begin, part.end);
      if (!is_defined(real)) std::fill(row(part.begin), row(padding), kAnything);
      std::fill(row(padding), row(part.end), Bounded{});
    });
  }

  void give(int place, Rows tokens, Values values) const {
    if (tensors_[place].spec().absent) return;
    apply_lengths(tokens, values);
    out_(place, copied_row(tokens.begin) * width_of(place), values);
  }

  void give_state(int sums, Rows tokens, ExpectedState state) const {
    give(sums, tokens, std::move(state.sums));
    give(sums + kCodes, tokens, std::move(state.codes));
    give(sums + kMoments, tokens, std::move(state.moments));
  }

  Values stored_values(int place, int64_t row, int64_t rows, double bound) const {
    std::vector<double> elements(rows * width_of(place));
    tensors_[place].read(row * width_of(place), elements);
    Values values(elements.size());
    for (size_t i = 0; i < values.size(); ++i) values[i] = {elements[i], bound};
    return values;
  }

  void expect_embeddings(Rows tokens) const {
    std::vector<reference::encoder::Token> rows(tokens.size());
    for (int64_t token = tokens.begin; token < tokens.end; ++token) {
      if (!is_in_tables(token)) continue;
      rows[token - tokens.begin] = {id_at(kTokens, token),
                                    static_cast<int32_t>(token % shape_.seq_len),
                                    id_at(kSegments, token)};
    }
    give_state(place_of(0, CUINFER_EXT_ENCODER_INPUT_SUMS), tokens, encoder_.embed(rows));
  }

  Values context_of(int qkv, Rows tokens) const {
    Values values(tokens.size() * shape_.hidden);
    for_each_sequence(tokens, [&](Rows part) {
      const Rows real = real_tokens(part.begin);
      const Rows queries{part.begin - real.begin, std::min(part.end, real.end) - real.begin};
      if (queries.size() <= 0) return;
      std::ranges::copy(encoder_.context(stored(qkv, real.begin), real.size(), queries),
                        values.begin() + (part.begin - tokens.begin) * shape_.hidden);
    });
    return values;
  }

  void expect_layer(int64_t layer, Rows tokens) const {
    const int input = place_of(layer, CUINFER_EXT_ENCODER_INPUT_SUMS);
    const int qkv = place_of(layer, CUINFER_EXT_ENCODER_QKV);
    const int context = place_of(layer, CUINFER_EXT_ENCODER_CONTEXT);
    const int middle = place_of(layer, CUINFER_EXT_ENCODER_MIDDLE_SUMS);
    const int features = place_of(layer, CUINFER_EXT_ENCODER_FEATURES);
    if (layer > 0 && !shape_.judges_layer(layer - 1)) {
      for (const int place : {input, input + kCodes, input + kMoments}) {
        give(place, tokens,
             stored_values(place, copied_row(tokens.begin), tokens.size(), HUGE_VAL));
      }
    }
    give(qkv, tokens, encoder_.qkv(layer, stored_state(input, tokens)));
    give(context, tokens, context_of(qkv, tokens));
    give_state(middle, tokens,
               encoder_.middle(layer, stored(context, tokens.begin), stored_state(input, tokens)));
    give(features, tokens, encoder_.features(layer, stored_state(middle, tokens)));
    give_state(place_of(layer + 1, CUINFER_EXT_ENCODER_INPUT_SUMS), tokens,
               encoder_.out(layer, stored(features, tokens.begin), stored_state(middle, tokens)));
  }

  void give_hidden_states(int place, int64_t row, Rows part, Values values) const {
    apply_lengths(part, values);
    for (int64_t token = part.begin; token < std::min(part.end, real_tokens(token).end); ++token) {
      if (is_in_tables(token)) continue;
      std::fill_n(&values[(token - part.begin) * shape_.hidden], shape_.hidden, Bounded{NAN});
    }
    out_(place, row * shape_.hidden, values);
  }

  // `part` lies in one sequence.
  void expect_hidden_states(Rows part) const {
    Values values;
    if (copied_row(part.begin) >= 0) {
      values = encoder_.hidden_states(
          stored_state(place_of(shape_.layers, CUINFER_EXT_ENCODER_INPUT_SUMS), part));
    } else {
      values = stored_values(kHiddenWithCopies, part.begin, part.size(), 0);
      // Or two results that were never written would agree.
      for (Bounded& element : values) element.value = std::isnan(element.value) ? 0 : element.value;
    }
    give_hidden_states(kHiddenStates, part.begin, part, std::move(values));

    Values plain = stored_values(kHiddenStates, part.begin, part.size(), 0);
    const int64_t last_sequence = shape_.tokens() - shape_.seq_len;
    if (part.begin >= last_sequence) {
      give_hidden_states(kHiddenAlone, part.begin - last_sequence, part, plain);
    }
    give_hidden_states(kHiddenWithCopies, part.begin, part, std::move(plain));
  }

  const Shape& shape_;
  const cuinferExtEncoderModel_t& sizes_;
  const reference::encoder::Encoder& encoder_;
  const Tensors& tensors_;
  const Expect& out_;
  std::vector<Rows> runs_;
};

}  // namespace

void EncoderProblem::expect(const Tensors& tensors, Rows rows, const Expect& out) const {
  const std::shared_ptr<Model> weights = model();
  Expecter expecter(shape_, *weights, tensors, out);
  for (int64_t row = rows.begin; row < rows.end;) {
    const int64_t depth = row / shape_.tokens();
    const int64_t first = depth * shape_.tokens();
    const int64_t end = std::min(rows.end, first + shape_.tokens());
    expecter.expect(depth, {row - first, end - first});
    row = end;
  }
}

}  // namespace cuinfer::harness::fused
