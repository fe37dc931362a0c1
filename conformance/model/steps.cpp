#include "conformance/model/steps.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace cuinfer::harness {
namespace {

using Channels = Eigen::ArrayXd;

constexpr double kGeluDepth = 0.17;  // GELU is never below minus this

// How a channel's span, the magnitude that its largest code stands for, follows from its range.
struct SpanRule {
  // Smoothing: spans go as range^power / (largest weight)^(1 - power). At 1 the inputs are rounded
  // best, and at 0 the weights.
  double power = 1;
  // Ranges below this quantile are raised to it, since new text stirs other channels.
  double floor = 0;
  // Smoothed spans are scaled to cover this share of the channels. The rest keep their range, so
  // that a few outliers do not coarsen every step.
  double covered = 1;
};

std::vector<SpanRule> span_rules() {
  std::vector<SpanRule> rules;
  for (const double floor : {0.0, 0.25, 0.5, 0.75}) {
    rules.push_back({.floor = floor});
    for (const double power : {0.85, 0.7, 0.55, 0.4}) {
      for (const double covered : {1.0, 0.98}) rules.push_back({power, floor, covered});
    }
  }
  return rules;
}

// Factors on every span. None is below 1: BERT's largest activations are on the separators to which
// all tokens attend, so clipping them costs far more than the product's own error shows.
constexpr double kHeadrooms[] = {1, 1.08, 1.2, 1.45, 1.75};

double quantile_of(Channels values, double share) {
  const auto rank = std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), values.begin() + rank, values.end());
  return values[rank];
}

// A pruned model has channels, and whole tensors, of zeros.
Channels without_zeros(const Channels& magnitudes) {
  const double largest = magnitudes.maxCoeff();
  return magnitudes.max(largest > 1e-10 ? 0x1p-16 * largest : 1);
}

// `skipped` may be null.
Channels ranges_of(std::span<const InputStatistics> parts, const InputStatistics* skipped) {
  Channels ranges = Channels::Zero(parts.front().squares.size());
  for (const InputStatistics& part : parts) {
    if (&part == skipped) continue;
    for (Eigen::Index k = 0; k < ranges.size(); ++k) {
      ranges[k] = std::max<double>(ranges[k], part.peaks[k].front().magnitude);
    }
  }
  return without_zeros(ranges);
}

// Squared errors of a product's outputs, summed over outputs and weighted tokens. Roundings are
// taken to be independent and uniform, so that one of step s has the variance s^2 / 12.
class ErrorEstimate {
 public:
  ErrorEstimate(const FloatRows& weights, std::span<const InputStatistics> parts)
      : sample_(weights(Eigen::seq(0, weights.rows() - 1, 1 + weights.rows() / kSampledRows),
                        Eigen::all)),
        outputs_(static_cast<double>(weights.rows())),
        gains_(weights.square().colwise().sum().transpose().cast<double>()),
        squares_(Channels::Zero(weights.cols())) {
    for (const InputStatistics& part : parts) squares_ += part.squares;
  }

  // Multiplying all steps by one factor does not change it.
  double of_weights(const Channels& steps) const {
    const Eigen::Array<float, 1, Eigen::Dynamic> row_steps = steps.transpose().cast<float>();
    double squared_scales = 0;
    for (const auto row : sample_.rowwise()) {
      squared_scales += std::pow((row * row_steps).abs().maxCoeff() / 127.0, 2);
    }
    squared_scales *= outputs_ / static_cast<double>(sample_.rows());
    return squared_scales / 12 * (squares_ / steps.square()).sum();
  }

  double of_inputs(const InputStatistics& part, const Channels& steps, int zero) const {
    // Rounding costs a channel no more than dropping it.
    Channels errors = (steps.square() * (part.squared_weights / 12)).min(part.squares);
    for (Eigen::Index k = 0; k < steps.size(); ++k) {
      for (const InputStatistics::Peak& peak : part.peaks[k]) {
        const double clipped = peak.magnitude - steps[k] * (127 - zero);
        if (clipped <= 0) break;
        errors[k] += clipped * clipped * peak.squared_weight;
      }
    }
    return (errors * gains_).sum();
  }

 private:
  static constexpr Eigen::Index kSampledRows = 256;

  FloatRows sample_;
  double outputs_;
  Channels gains_;  // the squared length of each column of weights
  Channels squares_;
};

Channels spans_by(const SpanRule& rule, const Channels& ranges, const Channels& largest_weights) {
  const Channels floored = ranges.max(quantile_of(ranges, rule.floor));
  const Channels smoothed = (floored * largest_weights).pow(rule.power) / largest_weights;
  return floored.max(smoothed * quantile_of(floored / smoothed, rule.covered));
}

}  // namespace

void InputStatistics::add(std::span<const float> inputs, std::span<const float> weights) {
  const size_t channels = inputs.size() / weights.size();
  if (peaks.empty()) {
    peaks.resize(channels);
    squares.setZero(std::ssize(peaks));
  }
  for (size_t token = 0; token < weights.size(); ++token) {
    const float squared_weight = weights[token] * weights[token];
    squared_weights += squared_weight;
    for (size_t k = 0; k < channels; ++k) {
      const float magnitude = std::abs(inputs[token * channels + k]);
      squares[k] += double{magnitude} * magnitude * squared_weight;
      if (magnitude > peaks[k].back().magnitude) {
        peaks[k].back() = {magnitude, squared_weight};
        std::ranges::sort(peaks[k], std::greater(), &Peak::magnitude);
      }
    }
  }
}

ChosenSteps choose_steps(const FloatRows& weights, std::span<const InputStatistics> parts,
                         const Eigen::ArrayXd& least, bool is_gelu) {
  const ErrorEstimate error(weights, parts);
  const Channels largest_weights =
      without_zeros(weights.abs().colwise().maxCoeff().transpose().cast<double>());
  const Channels whole_ranges = ranges_of(parts, nullptr);
  std::vector<Channels> other_ranges;
  for (const InputStatistics& part : parts) {
    other_ranges.push_back(parts.size() > 1 ? ranges_of(parts, &part) : whole_ranges);
  }

  ChosenSteps best;
  double best_error = std::numeric_limits<double>::infinity();
  for (const SpanRule& rule : span_rules()) {
    const Channels spans = spans_by(rule, whole_ranges, largest_weights);
    std::vector<Channels> other_spans;
    other_spans.reserve(parts.size());
    for (const Channels& ranges : other_ranges) {
      other_spans.push_back(spans_by(rule, ranges, largest_weights));
    }
    for (const int zero : is_gelu ? std::vector{-120, -108, -80} : std::vector{0}) {
      const Channels smallest = least.max(is_gelu ? kGeluDepth / (128 + zero) : 0);
      const auto steps_of = [&](const Channels& covered, double headroom) -> Channels {
        return (covered / (127 - zero)).max(smallest) * headroom;
      };
      const double weight_error = error.of_weights(steps_of(spans, 1));
      for (const double headroom : kHeadrooms) {
        double total = weight_error;
        for (size_t i = 0; i < parts.size(); ++i) {
          total += error.of_inputs(parts[i], steps_of(other_spans[i], headroom), zero);
        }
        if (!best.steps.empty() && !(total < best_error)) continue;
        const Channels steps = steps_of(spans, headroom);
        best = {{steps.begin(), steps.end()}, zero};
        best_error = total;
      }
    }
  }
  return best;
}

}  // namespace cuinfer::harness
