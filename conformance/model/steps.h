// Chooses the input steps of one product of the fused encoder, from what its inputs were.
#pragma once

#include <array>
#include <span>
#include <vector>

#include <Eigen/Core>

namespace cuinfer::harness {

using FloatRows = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// A product's inputs on one part of a text. A token's weight is the factor by which an error in its
// sum reaches the next normalised value.
class InputStatistics {
 public:
  struct Peak {
    float magnitude = 0;
    float squared_weight = 0;
  };
  using Peaks = std::array<Peak, 4>;  // the largest first

  // `inputs` is [tokens, channels], and `weights` is [tokens].
  void add(std::span<const float> inputs, std::span<const float> weights);

  double squared_weights = 0;
  Eigen::ArrayXd squares;    // of each channel, weighted
  std::vector<Peaks> peaks;  // of each channel
};

struct ChosenSteps {
  std::vector<float> steps;
  int zero = 0;  // the code of 0
};

// Tries many rules for steps, and keeps the one with the least estimated error in the product's
// output. Each part of the text is held out in turn, to find what a rule clips in new text.
//   weights: [outputs, channels], as the encoder quantises them
//   parts:   one or more, none empty
//   least:   [channels]: no step is smaller
//   is_gelu: the inputs are GELU's, and get a zero point
ChosenSteps choose_steps(const FloatRows& weights, std::span<const InputStatistics> parts,
                         const Eigen::ArrayXd& least, bool is_gelu);

}  // namespace cuinfer::harness
