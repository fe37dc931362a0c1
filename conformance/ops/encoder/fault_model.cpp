// The encoder in plain fp32, which goes wrong at the step that has a fault's name.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include <cuinfer_reference/product.h>

#include "conformance/mutate/models.h"
#include "conformance/ops/encoder/synthetic.h"

namespace cuinfer::harness::fused {
namespace {

using reference::encoder::Norm;
using reference::encoder::Product;
using Floats = std::vector<float>;

Floats floats_of(reference::Array array, int64_t count, int64_t first = 0) {
  std::vector<double> values(count);
  array.read(first, 1, values);
  return {values.begin(), values.end()};
}

float nearest_code(double value) {
  return static_cast<float>(round_to(Type::i8, Rounding::nearest_even, value));
}

// Tensors have a row for each token of the padded batch, and padding is zeroed as it is stored.
class Fp32Encoder {
 public:
  explicit Fp32Encoder(FaultyCall& call)
      : call_(call),
        shape_(shape_of_case(call.args)),
        owner_(synthetic_model(call.args)),
        model_(owner_->reference().model()),
        tokens_(shape_.tokens()),
        hidden_(shape_.hidden) {}

  void run() {
    read_lengths();
    State state = make_state(embed(), 0, CUINFER_EXT_ENCODER_INPUT_SUMS);
    for (int64_t layer = 0; layer < shape_.layers; ++layer) state = run_layer(layer, state);
    const reference::encoder::Layer& last = model_.layers.back();
    Floats result =
        normalised(state, slips("last norm mistaken") ? last.attention_norm : last.output_norm);
    if (!slips("padding not zeroed")) zero_padding(result);
    call_.store("hidden_states", 0, result);
    call_.store("hidden_with_copies", 0, result);
    call_.store("hidden_alone", 0, std::span(result).last(shape_.seq_len * hidden_));
  }

 private:
  struct State {
    Floats sums;
    Floats codes;
    Floats moments;
  };

  struct Quantised {
    std::vector<int8_t> weights;
    Floats scales;
    Floats bias;
  };

  bool slips(std::string_view name) const { return call_.slips(name); }

  int64_t id_at(const char* tensor, int64_t index) {
    return call_.has(tensor) ? static_cast<int64_t>(call_.in(tensor).array()[index]) : 0;
  }

  void read_lengths() {
    lengths_.assign(shape_.batch, shape_.seq_len);
    for (int64_t sequence = 0; shape_.has_lengths && sequence < shape_.batch; ++sequence) {
      int64_t length = id_at("lengths", slips("first length for all") ? 0 : sequence);
      if (slips("length unsigned")) length = static_cast<uint32_t>(length);
      if (slips("length in 16 bits")) length = static_cast<int16_t>(length);
      if (slips("empty sequence given a token")) length = std::max<int64_t>(length, 1);
      lengths_[sequence] = std::clamp<int64_t>(length, 0, shape_.seq_len);
    }
  }

  bool is_real(int64_t token) const {
    return token % shape_.seq_len < lengths_[token / shape_.seq_len];
  }

  void zero_padding(Floats& values) const {
    const int64_t width = std::ssize(values) / tokens_;
    for (int64_t token = 0; token < tokens_; ++token) {
      if (!is_real(token)) std::fill_n(&values[token * width], width, 0.0F);
    }
  }

  void store(int64_t layer, int stage, Floats& values) {
    zero_padding(values);
    call_.store(stage_name(layer, static_cast<Stage>(stage)), 0, values);
  }

  Floats embed() {
    const cuinferExtEncoderModel_t& sizes = owner_->description();
    Floats z(tokens_ * hidden_);
    const auto add_row = [&](int64_t token, reference::Array table, int64_t row, int64_t rows) {
      if (slips("bad id clamped")) row = std::clamp<int64_t>(row, 0, rows - 1);
      const Floats terms =
          row >= 0 && row < rows ? floats_of(table, hidden_, row * hidden_) : Floats(hidden_, NAN);
      for (int64_t k = 0; k < hidden_; ++k) {
        z[token * hidden_ + k] += slips("tables not rounded") ? terms[k] : model::to_half(terms[k]);
      }
    };
    for (int64_t token = 0, packed = 0; token < tokens_; ++token) {
      if (!is_real(token)) continue;
      int64_t position = (slips("position after packing") ? packed : token) % shape_.seq_len;
      if (slips("position off by one")) position = (position + 1) % sizes.positions;
      add_row(token, model_.token_embeddings,
              id_at("tokens", slips("ids after packing") ? packed : token), sizes.vocabulary);
      add_row(token, model_.position_embeddings, position, sizes.positions);
      ++packed;
      if (sizes.segments == 0 || slips("segment 0 left out")) continue;
      add_row(token, model_.segment_embeddings,
              slips("segment ignored") ? 0 : id_at("segments", token), sizes.segments);
    }
    return z;
  }

  void add_moments(std::span<const float> z, Floats& moments) const {
    constexpr int64_t kPart = 64;
    if (slips("last part of the moments lost")) z = z.first((hidden_ - 1) / kPart * kPart);
    float sum = 0;
    float squares = 0;
    for (float x : z) {
      if (slips("moments of the half sums")) x = model::to_half(x);
      sum += x;
      squares += x * x;
    }
    const auto count = static_cast<float>(
        slips("moments over the padded width") ? (hidden_ + kPart - 1) / kPart * kPart : hidden_);
    const float mean = sum / count;
    float variance = squares / count - (slips("variance about zero") ? 0 : mean * mean);
    if (slips("variance over n - 1")) variance *= count / (count - 1);
    variance = std::max(variance, 0.0F);
    const float epsilon = slips("epsilon left out") ? 0 : model_.epsilon;
    moments.push_back(mean);
    moments.push_back(slips("epsilon outside the root") ? 1 / (std::sqrt(variance) + epsilon)
                                                        : 1 / std::sqrt(variance + epsilon));
  }

  State make_state(const Floats& z, int64_t layer, Stage sums) {
    State state{.sums = z, .codes = z};
    for (float& sum : state.sums) sum = model::to_half(sum);
    for (int64_t token = 0; token < tokens_; ++token) {
      add_moments(std::span(z).subspan(token * hidden_, hidden_), state.moments);
    }
    if (layer < shape_.layers) {
      const int64_t reader =
          slips("steps of the layer before") ? std::max<int64_t>(layer - 1, 0) : layer;
      const Floats steps =
          floats_of(sums == CUINFER_EXT_ENCODER_INPUT_SUMS ? model_.layers[reader].qkv.input_steps
                                                           : model_.layers[reader].up.input_steps,
                    hidden_);
      const Floats& from = slips("codes of the half sums") ? state.sums : z;
      for (size_t i = 0; i < z.size(); ++i)
        state.codes[i] = nearest_code(from[i] / steps[i % hidden_]);
    }
    store(layer, sums, state.sums);
    store(layer, sums + kCodes, state.codes);
    store(layer, sums + kMoments, state.moments);
    return state;
  }

  // Takes the norm into a row of weights and its bias.
  void fold(const Norm& norm, std::span<double> row, double& bias) const {
    const Floats scale = floats_of(norm.scale, hidden_);
    const Floats shift = floats_of(norm.bias, hidden_);
    double sum = 0;
    for (int64_t k = 0; k < hidden_; ++k) {
      if (!slips("norm's bias not folded")) bias += row[k] * shift[k];
      if (!slips("norm's scale not folded")) row[k] *= scale[k];
      sum += row[k];
    }
    if (slips("mean not removed")) return;
    for (double& weight : row) weight -= sum / static_cast<double>(hidden_);
  }

  Quantised quantised(const Product& product, int64_t outputs, int64_t inputs,
                      const Norm* norm) const {
    Quantised result{.weights = std::vector<int8_t>(outputs * inputs), .scales = Floats(outputs)};
    const Floats steps = floats_of(product.input_steps, inputs);
    std::vector<double> weights(outputs * inputs);
    product.weights.read(0, 1, weights);
    for (int64_t i = 0; i < outputs; ++i) {
      const std::span row = std::span(weights).subspan(i * inputs, inputs);
      double bias = product.bias[slips("bias from the next channel") ? (i + 1) % outputs : i];
      if (norm != nullptr) fold(*norm, row, bias);
      result.bias.push_back(static_cast<float>(bias));
      double largest = 0;
      for (int64_t k = 0; k < inputs; ++k) {
        row[k] *= steps[slips("first step for all inputs") ? 0 : k];
        largest = std::max(largest, std::abs(row[k]));
      }
      result.scales[i] = static_cast<float>(largest / 127);
    }
    if (slips("one scale for all outputs"))
      result.scales.assign(outputs, std::ranges::max(result.scales));
    for (size_t at = 0; at < weights.size(); ++at) {
      const double code = weights[at] / result.scales[at / inputs];
      const bool is_dropped = slips("last term dropped") && std::cmp_equal(at % inputs, inputs - 1);
      result.weights[at] = static_cast<int8_t>(
          is_dropped ? 0 : nearest_code(slips("weights truncated") ? std::trunc(code) : code));
    }
    if (slips("zero row divided by its scale")) std::ranges::replace(result.scales, 0.0F, NAN);
    return result;
  }

  // r * P(codes - zero) + b, where r is 1 unless it reads a state.
  Floats multiply(const Product& product, int64_t outputs, const Floats& codes, int zero,
                  const Norm* norm = nullptr, const Floats& moments = {}) const {
    const int64_t inputs = std::ssize(codes) / tokens_;
    const Quantised made = quantised(product, outputs, inputs, norm);
    const std::vector<int8_t> left(codes.begin(), codes.end());
    std::vector<int32_t> sums(tokens_ * outputs);
    reference::integer_product(
        reference::row_major({left.data(), Type::i8}, tokens_, inputs),
        reference::row_major({made.weights.data(), Type::i8}, outputs, inputs), sums);
    Floats values(sums.size());
    for (int64_t i = 0; i < outputs; ++i) {
      const int8_t* row = &made.weights[i * inputs];
      const int32_t shift = zero * std::accumulate(row, row + inputs, 0);
      const float scale = slips("scales in half") ? model::to_half(made.scales[i]) : made.scales[i];
      for (int64_t token = 0; token < tokens_; ++token) {
        const int64_t from = slips("r of the row eight on") ? (token + 8) % tokens_ : token;
        const float r = norm != nullptr ? moments[2 * from + 1] : 1;
        const float term = scale * static_cast<float>(sums[token * outputs + i] - shift);
        values[token * outputs + i] =
            slips("bias scaled by r") ? r * (term + made.bias[i]) : r * term + made.bias[i];
      }
    }
    return values;
  }

  Floats normalised(const State& state, const Norm& norm) const {
    const Floats scale = floats_of(norm.scale, hidden_);
    const Floats bias = floats_of(norm.bias, hidden_);
    Floats values(state.sums.size());
    for (size_t i = 0; i < values.size(); ++i) {
      const float* moments = &state.moments[i / hidden_ * 2];
      const float centred = state.sums[i] - (slips("residual keeps its mean") ? 0 : moments[0]);
      values[i] = centred * moments[1] * scale[i % hidden_] + bias[i % hidden_];
    }
    return values;
  }

  Floats with_residual(Floats z, const State& state, const Norm& norm) const {
    const Floats residual = slips("residual not normalised") ? state.sums : normalised(state, norm);
    for (size_t i = 0; i < z.size(); ++i) {
      z[i] += slips("residual in half") ? model::to_half(residual[i]) : residual[i];
    }
    return z;
  }

  std::vector<int64_t> keys_of(int64_t sequence) const {
    int64_t count = slips("padding attended to") ? shape_.seq_len : lengths_[sequence];
    if (slips("last key lost")) count = std::max<int64_t>(count - 1, 1);
    std::vector<int64_t> keys(count);
    std::iota(keys.begin(), keys.end(), sequence * shape_.seq_len);
    if (slips("next sequence attended to") && sequence + 1 < shape_.batch) {
      keys.push_back((sequence + 1) * shape_.seq_len);
    }
    return keys;
  }

  Floats attend(const Floats& qkv) const {
    const int64_t width = hidden_ / shape_.heads;
    const float scale =
        1 / std::sqrt(static_cast<float>(slips("scores scaled by hidden") ? hidden_ : width));
    Floats context(tokens_ * hidden_);
    for (int64_t at = 0; at < std::ssize(context); at += width) {
      const int64_t token = at / hidden_;
      if (!is_real(token)) continue;
      const auto head = [&](int64_t of, int part) {
        return &qkv[(3 * of + part) * hidden_ + at % hidden_];
      };
      const std::vector<int64_t> keys = keys_of(token / shape_.seq_len);
      Floats scores(keys.size());
      for (size_t j = 0; j < keys.size(); ++j) {
        scores[j] = scale * std::inner_product(head(token, 0), head(token, 0) + width,
                                               head(keys[j], 1), 0.0F);
      }
      const Floats shares = model::softmax(call_, scores, Floats(keys.size()));
      for (int64_t d = 0; d < width; ++d) {
        float sum = 0;
        for (size_t j = 0; j < keys.size(); ++j) sum += shares[j] * head(keys[j], 2)[d];
        context[at + d] = nearest_code(slips("context truncated") ? std::trunc(sum) : sum);
      }
    }
    return context;
  }

  Floats qkv_of(int64_t layer, const State& in) const {
    const reference::encoder::Layer& weights = model_.layers[layer];
    Floats qkv =
        multiply(weights.qkv, 3 * hidden_, in.codes, 0, &model_.input_norm(layer), in.moments);
    const Floats steps = floats_of(weights.projection.input_steps, hidden_);
    for (int64_t i = 0; i < std::ssize(qkv); ++i) {
      if (slips("values rounded before their step")) qkv[i] = model::to_half(qkv[i]);
      const bool is_value = i / hidden_ % 3 == 2 && !slips("values not divided");
      qkv[i] = model::to_half(is_value ? qkv[i] / steps[i % hidden_] : qkv[i]);
    }
    return qkv;
  }

  Floats features_of(const reference::encoder::Layer& weights, const State& middle,
                     const Floats& moments) const {
    Floats features =
        multiply(weights.up, shape_.features, middle.codes, 0, &weights.attention_norm, moments);
    const Floats steps = floats_of(weights.down.input_steps, shape_.features);
    const auto zero = static_cast<float>(slips("featureZero not added") ? 0 : weights.feature_zero);
    for (size_t i = 0; i < features.size(); ++i) {
      const float x = features[i];
      float code = slips("sigmoid for GELU") ? x / (1 + std::exp(-1.702F * x))
                                             : model::activated(reference::Activation::gelu, x);
      code /= steps[i % shape_.features];
      if (slips("limited before featureZero")) code = nearest_code(code);
      features[i] = nearest_code(code + zero);
    }
    return features;
  }

  State run_layer(int64_t layer, const State& in) {
    const reference::encoder::Layer& weights = model_.layers[layer];
    Floats qkv = qkv_of(layer, in);
    store(layer, CUINFER_EXT_ENCODER_QKV, qkv);
    Floats context = attend(qkv);
    store(layer, CUINFER_EXT_ENCODER_CONTEXT, context);
    const Norm& input_norm =
        model_.input_norm(slips("embeddings' norm in every layer") ? 0 : layer);
    State middle =
        make_state(with_residual(multiply(weights.projection, hidden_, context, 0), in, input_norm),
                   layer, CUINFER_EXT_ENCODER_MIDDLE_SUMS);

    Floats features = features_of(
        weights, middle, slips("stale moments in a product") ? in.moments : middle.moments);
    store(layer, CUINFER_EXT_ENCODER_FEATURES, features);
    if (slips("stale moments in a residual")) middle.moments = in.moments;
    if (slips("stale sums in a residual")) middle.sums = in.sums;
    const int zero = slips("featureZero not taken off") ? 0 : weights.feature_zero;
    return make_state(with_residual(multiply(weights.down, hidden_, features, zero), middle,
                                    weights.attention_norm),
                      layer + 1, CUINFER_EXT_ENCODER_INPUT_SUMS);
  }

  FaultyCall& call_;
  Shape shape_;
  std::shared_ptr<Model> owner_;
  const reference::encoder::Model& model_;
  int64_t tokens_;
  int64_t hidden_;
  std::vector<int64_t> lengths_;
};

}  // namespace

// Such a case has one range of rows.
void run_fp32_model(FaultyCall& call, Rows /*rows*/) { Fp32Encoder(call).run(); }

}  // namespace cuinfer::harness::fused
