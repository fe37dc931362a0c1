// The fused int8 encoder, stage by stage. ixinfer/ext_encoder.h gives the formula, and
// docs/tolerances-encoder.md the bounds. Each stage starts from the stored tensors of those before
// it, so no bound grows with depth. Tensors are dense, with a row for each token.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <cuinfer_reference/bounded.h>
#include <cuinfer_reference/element.h>

namespace cuinfer::reference::encoder {

struct Product {
  Array weights;  // [outputs, inputs]
  Array bias;
  Array input_steps;
};

struct Norm {
  Array scale;
  Array bias;
};

struct Layer {
  Product qkv;
  Product projection;
  Norm attention_norm;
  Product up;
  Product down;
  Norm output_norm;
  int feature_zero = 0;
};

struct Model {
  int64_t hidden = 0;
  int64_t heads = 0;
  int64_t features = 0;
  float epsilon = 0;
  Array token_embeddings;
  Array position_embeddings;
  Array segment_embeddings;  // may be null
  Norm embedding_norm;
  std::vector<Layer> layers;

  // The norm of the state that a layer takes. The last state is the input of layer layers.size().
  const Norm& input_norm(int64_t layer) const {
    return layer == 0 ? embedding_norm : layers[layer - 1].output_norm;
  }
};

// Output i is scales[i] * (the sum of weights[i, k] * codes[k]) + bias[i].
struct Quantised {
  std::vector<int8_t> weights;
  std::vector<float> scales;
  std::vector<double> bias;
  std::vector<int32_t> weight_sums;
};

// With a `norm`, the product reads a state and takes in that norm.
Quantised quantise(const Product& product, int64_t outputs, int64_t inputs,
                   const Norm* norm = nullptr);

// Rows of the tables.
struct Token {
  int32_t id = 0;
  int32_t position = 0;
  int32_t segment = 0;
};

// The stored state of some tokens.
struct State {
  int64_t tokens = 0;
  Array sums;     // f16
  Array codes;    // i8
  Array moments;  // f32: the mean, and r
};

using Values = std::vector<Bounded>;

struct ExpectedState {
  Values sums;
  Values codes;  // empty for the last state
  Values moments;
};

// Thread-safe. A product's weights are quantised once, when a stage first needs them. Results are
// before their last rounding, which is to nearest-even. What follows from a stored NaN or infinity
// has no bound.
class Encoder {
 public:
  explicit Encoder(Model model);  // its arrays must outlive this object
  ~Encoder();

  const Model& model() const { return model_; }

  ExpectedState embed(std::span<const Token> tokens) const;
  Values qkv(int64_t layer, const State& in) const;
  // `qkv` holds the `length` tokens of one sequence.
  Values context(Array qkv, int64_t length, Rows queries) const;
  ExpectedState middle(int64_t layer, Array context, const State& in) const;
  Values features(int64_t layer, const State& middle) const;
  ExpectedState out(int64_t layer, Array features, const State& middle) const;
  Values hidden_states(const State& last) const;

 private:
  struct Products;

  ExpectedState state_of(Values sums, Array steps) const;

  Model model_;
  std::unique_ptr<Products[]> products_;  // of each layer
};

}  // namespace cuinfer::reference::encoder
