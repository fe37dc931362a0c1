// A whole BERT encoder in fp32, as it was trained: what an int8 encoder drifts from.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace cuinfer::reference {

struct BertDense {
  std::vector<float> weight;  // [out, in]
  std::vector<float> bias;    // [out]
};

struct BertNorm {
  std::vector<float> scale;
  std::vector<float> bias;
};

struct BertLayer {
  BertDense qkv;  // the query, key and value projections, one below the other
  BertDense projection;
  BertNorm attention_norm;
  BertDense up;
  BertDense down;
  BertNorm output_norm;
};

struct BertModel {
  int64_t hidden = 0;
  int64_t heads = 0;
  int64_t features = 0;  // the feed-forward width
  double epsilon = 1e-12;
  bool tanh_gelu = false;                  // else the erf form
  std::vector<float> token_embeddings;     // [vocabulary, hidden]
  std::vector<float> position_embeddings;  // [positions, hidden]
  std::vector<float> segment_embeddings;   // [segments, hidden]; may be empty
  BertNorm embedding_norm;
  std::vector<BertLayer> layers;
};

// The largest magnitude (amax) of each tensor of a layer that the int8 encoder quantises.
struct BertRanges {
  float input = 0;
  float qkv = 0;     // before its bias, like projection, up and down
  float heads = 0;   // query, key and value, after their bias
  float logits = 0;  // after 1 / sqrt(head width)
  float probabilities = 0;
  float context = 0;  // the result of attention
  float projection = 0;
  float middle = 0;  // the output of the attention's layer norm
  float up = 0;
  float gelu = 0;
  float down = 0;

  void include(const BertRanges& other);
  bool operator==(const BertRanges&) const = default;
};

inline constexpr float BertRanges::* kBertRanges[] = {
    &BertRanges::input,      &BertRanges::qkv,           &BertRanges::heads,
    &BertRanges::logits,     &BertRanges::probabilities, &BertRanges::context,
    &BertRanges::projection, &BertRanges::middle,        &BertRanges::up,
    &BertRanges::gelu,       &BertRanges::down};

struct BertTrace {
  // The normalised embeddings, then each layer's output: [tokens, hidden], sentence after sentence.
  std::vector<std::vector<float>> states;
  std::vector<BertRanges> ranges;  // of each layer
};

struct BertSentence {
  std::vector<int32_t> tokens;
  std::vector<int32_t> segments;  // one for each token, or none if all are 0

  int64_t size() const { return std::ssize(tokens); }
  int32_t segment(int64_t position) const { return segments.empty() ? 0 : segments[position]; }
  bool operator==(const BertSentence&) const = default;
};

// What a layer norm takes.
struct BertSums {
  std::span<const float> values;              // [tokens, hidden]
  std::span<const float> inverse_deviations;  // [tokens]
};

// Inside one layer. Each tensor has a row for each token, sentence after sentence.
struct BertActivations {
  BertSums input;
  std::span<const float> qkv;
  std::span<const float> context;
  BertSums middle;
  std::span<const float> features;  // after GELU
  BertSums output;
  BertRanges ranges;
};

// The activations are valid during the call.
using BertObserver = std::function<void(size_t layer, const BertActivations&)>;

// Sentences are not empty or padded, and their ids, segments and lengths fit the embedding tables.
BertTrace run_bert(const BertModel& model, std::span<const BertSentence> sentences,
                   const BertObserver& observe = {});

// A task's head on [tokens, hidden] states: [tokens, out].
std::vector<float> run_head(const BertDense& head, std::span<const float> states);

}  // namespace cuinfer::reference
